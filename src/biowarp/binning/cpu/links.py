"""Find the neighbours of groups, by shared seeds and by mates."""

from biowarp.binning.cpu.counting import count_in
from biowarp.binning.cpu.joining import AHEAD, depth_of, offer, within_reach
from biowarp.binning.cpu.seeds import (
    BATCH_WORDS,
    LOW_HALF,
    gather_seeds,
    next_slot,
    scrambled,
    slot_for,
    slot_of,
)
from biowarp.binning.layout import (
    DEPTH_UNIT,
    MATE_WEIGHT,
    MOST_PROBES,
    MOST_TALLY_MISFIT,
    SET_ASIDE,
)
from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import (
    atomic_add,
    item,
    on_stack,
    prefetch,
    quotient,
    shift_right,
    swap_if_equal,
)

_PIECE = (1 << 31) - 1


@helper
def _add_link(
    links: Int64s, slots: int, first: int, second: int, evidence: int, full: Int64s
) -> None:
    key = max(first, second) << 32 | min(first, second)
    slot = slot_for(scrambled(key), slots)
    for _ in range(MOST_PROBES):
        held = item(links, slot) or swap_if_equal(links, slot, 0, key)
        if not held or held == key:
            atomic_add(links, slot + 1, evidence)
            return
        slot = next_slot(slot, slots)
    full[0] = 1


@kernel
def label_seeds(start: int, stop: int, table: Int64s, labels: Int32s, masses: Int64s) -> None:
    """For slots. The leader of each shared seed gives way to its group: depth << 32 | group."""
    for slot in range(2 * start, 2 * stop, 2):
        if slot + 8 * AHEAD < 2 * stop:
            shared = count_in(table, slot + 8 * AHEAD) > 1
            prefetch(labels, shared * ((item(table, slot + 8 * AHEAD + 1) >> 17) & _PIECE))
        if count_in(table, slot) > 1:
            group = item(labels, (item(table, slot + 1) >> 17) & _PIECE)
            table[slot + 1] = min(depth_of(item(masses, group)), LOW_HALF) << 32 | group


@kernel
def link_by_seeds(
    start: int,
    stop: int,
    words: Int64s,
    lengths: Bytes,
    table: Int64s,
    slots: int,
    low: int,
    high: int,
    dense: int,
    labels: Int32s,
    masses: Int64s,
    links: Int64s,
    link_slots: int,
    full: Int64s,
) -> None:
    """For pieces. Sets full[0], and gives up, if `links` is too small."""
    batch = on_stack(BATCH_WORDS)
    while start < stop and not full[0]:
        size, start = gather_seeds(
            batch, start, stop, words, lengths, table, slots, low, high, dense
        )
        for index in range(0, size, 3):
            slot = slot_of(batch[index], batch[index + 1], table, slots)
            own, other = item(labels, batch[index + 2] >> 17), item(table, slot + 1) & LOW_HALF
            count = count_in(table, slot) * DEPTH_UNIT
            if (other != own) & (count > DEPTH_UNIT):
                depth = min(depth_of(item(masses, own)), shift_right(item(table, slot + 1), 32))
                if within_reach(depth, count):
                    _add_link(links, link_slots, own, other, 1, full)


@kernel
def link_by_mates(
    start: int,
    stop: int,
    fragment_starts: Int32s,
    labels: Int32s,
    links: Int64s,
    slots: int,
    full: Int64s,
) -> None:
    """For fragments. Each piece is linked with the one before it."""
    for fragment in range(start, stop):
        before = SET_ASIDE
        for piece in range(item(fragment_starts, fragment), item(fragment_starts, fragment + 1)):
            group = item(labels, piece)
            if group != SET_ASIDE:
                if before != group and before != SET_ASIDE and not full[0]:
                    _add_link(links, slots, before, group, 1 << 32, full)
                before = group


@kernel
def contract_links(
    start: int, stop: int, old: Int64s, labels: Int32s, links: Int64s, slots: int, full: Int64s
) -> None:
    """For slots of `old`, whose groups have joined."""
    for slot in range(2 * start, 2 * stop, 2):
        key = item(old, slot)
        if key:
            first, second = item(labels, key >> 32), item(labels, key & LOW_HALF)
            if first != second and not full[0]:
                _add_link(links, slots, first, second, item(old, slot + 1), full)


@helper
def _tally_misfit(one: int, other: int) -> int:
    """Pearson's chi-square."""
    ones = others = misfit = 0
    for shift in range(0, 64, 16):
        ones += one >> shift & 0xFFFF
        others += other >> shift & 0xFFFF
    for shift in range(0, 64, 16):
        own, theirs = one >> shift & 0xFFFF, other >> shift & 0xFFFF
        apart = own * others - theirs * ones
        misfit += quotient(apart * apart, ones * others * (own + theirs) + 1)
    return misfit


@kernel
def offer_links(
    start: int,
    stop: int,
    links: Int64s,
    seed_weight: int,
    least: int,
    tallied: int,
    tallies: Int64s,
    masses: Int64s,
    large: int,
    choices: Int64s,
) -> None:
    """For slots. A link's strength is its evidence for each unit of depth, times 256."""
    for slot in range(2 * start, 2 * stop, 2):
        key = item(links, slot)
        if key:
            first, second, evidence = key >> 32, key & LOW_HALF, item(links, slot + 1)
            one, other = depth_of(item(masses, first)), depth_of(item(masses, second))
            if within_reach(min(one, other), max(one, other)):
                weight = MATE_WEIGHT * (evidence >> 32) + seed_weight * (evidence & LOW_HALF)
                strength = min(quotient(weight * 256, max(one, other, 1)), 1 << 30)
                misfit = (
                    _tally_misfit(item(tallies, first), item(tallies, second)) if tallied else 0
                )
                if strength >= least and misfit <= MOST_TALLY_MISFIT:
                    offer(first, second, strength, masses, large, choices)
