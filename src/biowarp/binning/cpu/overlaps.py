"""Check each piece against the leaders of its seeds."""

from biowarp.binning.cpu.counting import count_in
from biowarp.binning.cpu.seeds import (
    BATCH_WORDS,
    gather_seeds,
    slot_of,
    window,
)
from biowarp.binning.layout import MISMATCH_COST, K
from biowarp.binning.pieces import PIECE_WORDS
from biowarp.binning.reads.packed_bases import LOW_BITS, reverse_complement
from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import count_bits, item, on_stack, prefetch, shift_right


@helper
def _keep_overlap(words: Int64s, own: int, other: int, overlaps: Int64s) -> None:
    """`own` and `other` are two places of one seed."""
    piece, length, position = own >> 17, (own >> 9) & 255, (own >> 1) & 255
    leader, leader_length, leader_position = other >> 17, (other >> 9) & 255, (other >> 1) & 255
    opposite = (own ^ other) & 1
    if opposite:
        leader_position = leader_length - K - leader_position
    offset = position - leader_position  # where the leader starts, once it faces the same way
    begin, end = max(offset, 0), min(offset + leader_length, length)
    score = end - begin
    for first in range(begin, end, 32):
        count = min(end - first, 32)
        if opposite:
            theirs = window(words, leader, leader_length - (first - offset) - count)
            theirs = reverse_complement(theirs, count)
        else:
            theirs = window(words, leader, first - offset)
        unlike = window(words, piece, first) ^ theirs
        unlike = (unlike | unlike >> 1) & shift_right(LOW_BITS, 64 - 2 * count)
        score -= MISMATCH_COST * count_bits(unlike)
    if score >= K:
        side = 2 * piece + (2 * offset + leader_length > length)
        overlaps[side] = max(item(overlaps, side), score << 32 | leader)


@kernel
def check_overlaps(
    start: int,
    stop: int,
    words: Int64s,
    lengths: Bytes,
    table: Int64s,
    slots: int,
    low: int,
    high: int,
    dense: int,
    seed_sums: Int64s,
    overlaps: Int64s,
) -> None:
    """For pieces. Each keeps its best overlap to the left and to the right: score << 32 | leader.

    Its seed sum gains (1 << 32 | count) for each seed that occurs more than once.
    """
    batch = on_stack(BATCH_WORDS)
    while start < stop:
        size, start = gather_seeds(
            batch, start, stop, words, lengths, table, slots, low, high, dense
        )
        waiting, last_pair, last_diagonal = 0, -1, 0
        for index in range(0, size, 3):
            slot, own = slot_of(batch[index], batch[index + 1], table, slots), batch[index + 2]
            count, other = count_in(table, slot), item(table, slot + 1) & ((1 << 48) - 1)
            piece, leader = own >> 17, other >> 17
            seed_sums[piece] += (1 << 32 | count) * (count > 1)
            opposite = (own ^ other) & 1
            shift = (other >> 1) & 255
            diagonal = 2 * (((own >> 1) & 255) + (shift if opposite else -shift)) + opposite
            pair = piece << 31 | leader
            if leader != piece and (pair != last_pair or diagonal != last_diagonal):
                last_pair, last_diagonal = pair, diagonal
                prefetch(words, leader * PIECE_WORDS)
                prefetch(words, leader * PIECE_WORDS + PIECE_WORDS)
                batch[waiting], batch[waiting + 1] = own, other
                waiting += 2
        for index in range(0, waiting, 2):
            _keep_overlap(words, batch[index], batch[index + 1], overlaps)
