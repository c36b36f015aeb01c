"""Count seeds in a hash table that all threads share."""

from biowarp.binning.cpu.seeds import BATCH_WORDS, gather_seeds, next_slot, scrambled
from biowarp.binning.layout import COUNT_BITS, MOST_COUNT, MOST_PROBES, SPECTRUM_SIZE
from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import (
    atomic_add,
    atomic_max,
    item,
    on_stack,
    shift_right,
    swap_if_equal,
)


@helper
def count_in(table: Int64s, slot: int) -> int:
    return min(item(table, slot) & ((1 << COUNT_BITS) - 1), MOST_COUNT)


@kernel
def count_seeds(
    start: int,
    stop: int,
    words: Int64s,
    lengths: Bytes,
    table: Int64s,
    slots: int,
    low: int,
    high: int,
    dense: int,
    salt: int,
    full: Int64s,
) -> None:
    """For pieces. Sets full[0], and gives up, if the table is too small."""
    batch = on_stack(BATCH_WORDS)
    while start < stop and not full[0]:
        size, start = gather_seeds(
            batch, start, stop, words, lengths, table, slots, low, high, dense
        )
        for index in range(0, size, 3):
            kmer, slot, place = batch[index], batch[index + 1], batch[index + 2]
            for _ in range(MOST_PROBES):
                held = item(table, slot)
                if not held:
                    held = swap_if_equal(table, slot, 0, kmer << COUNT_BITS | 1)
                    if not held:
                        break
                if shift_right(held, COUNT_BITS) == kmer:
                    if held & ((1 << COUNT_BITS) - 1) < MOST_COUNT:
                        atomic_add(table, slot, 1)
                    break
                slot = next_slot(slot, slots)
            else:
                full[0] = 1
            leader = shift_right(scrambled((place >> 17) + salt), 49) << 48 | place
            if leader > item(table, slot + 1):
                atomic_max(table, slot + 1, leader)


@kernel
def add_to_spectrum(start: int, stop: int, table: Int64s, spectrum: Int64s) -> None:
    """For slots."""
    own = on_stack(SPECTRUM_SIZE)
    for count in range(SPECTRUM_SIZE):
        own[count] = 0
    for slot in range(start, stop):
        own[min(count_in(table, 2 * slot), SPECTRUM_SIZE - 1)] += 1
    for count in range(1, SPECTRUM_SIZE):
        if own[count]:
            atomic_add(spectrum, count, own[count])
