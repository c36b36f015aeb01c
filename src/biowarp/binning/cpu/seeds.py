"""Find the seeds of pieces, and their places in the seed table."""

from typing import Any

from biowarp.binning.layout import BLOCK_RANGE, COUNT_BITS, K
from biowarp.binning.pieces import PIECE_BASES, PIECE_WORDS
from biowarp.binning.reads.packed_bases import LOW_BITS, reverse_complement
from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper
from biowarp.compute.machine_words import item, prefetch, shift_right
from biowarp.compute.vectors import lowest_bit

LOW_HALF = 0xFFFFFFFF

_KMER = (1 << 2 * K) - 1
_STARTS_PER_WINDOW = 28
_MULTIPLIER = 0x2545F4914F6CDD1D

# Seeds are gathered from a few pieces before any is looked up, so their slots arrive meanwhile.
# Each takes three words: k-mer, slot, and (piece << 17 | length << 9 | position << 1 | reversed).
_BATCH_SEEDS = 96
BATCH_WORDS = 3 * (_BATCH_SEEDS + PIECE_BASES)


@helper
def scrambled(value: int) -> int:
    value *= _MULTIPLIER
    return (value ^ shift_right(value, 29)) * _MULTIPLIER


@helper
def slot_for(hashed: int, slots: int) -> int:
    """The index of the first of a slot's two words."""
    return 2 * shift_right(shift_right(hashed, 32) * slots, 32)


@helper
def next_slot(slot: int, slots: int) -> int:
    return slot + 2 if slot + 2 < 2 * slots else 0


@helper
def window(words: Int64s, piece: int, position: int) -> int:
    """32 bases from `position` on. Those beyond the piece's end mean nothing."""
    index, shift = piece * PIECE_WORDS + (position >> 5), 2 * (position & 31)
    return shift_right(item(words, index), shift) | (item(words, index + 1) << 1) << (63 - shift)


@helper
def gather_seeds(
    batch: Any,
    piece: int,
    stop: int,
    words: Int64s,
    lengths: Bytes,
    table: Int64s,
    slots: int,
    low: int,
    high: int,
    dense: int,
) -> tuple[int, int]:
    """Fill `batch` with the block's seeds of whole pieces. Returns its size and the next piece."""
    size = 0
    while piece < stop and size < 3 * _BATCH_SEEDS:
        length = item(lengths, piece)
        for first in range(0, length - K + 1, _STARTS_PER_WINDOW):
            # A base's low bit tells pyrimidines from purines.
            middles = window(words, piece, first + K // 2 - 2)
            changes = middles ^ (middles >> 2)
            starts = (changes >> 2) & (~(changes | changes >> 4) | -dense) & LOW_BITS
            starts &= (1 << 2 * min(length - K + 1 - first, _STARTS_PER_WINDOW)) - 1
            while starts:
                position = first + (lowest_bit(starts) >> 1)
                starts &= starts - 1
                forward = window(words, piece, position) & _KMER
                backward = reverse_complement(forward, K)
                kmer = min(forward, backward)
                hashed = scrambled(kmer)
                slot = slot_for(hashed, slots)
                inside = low <= (hashed >> 16) & (BLOCK_RANGE - 1) < high
                prefetch(table, slot * inside)
                batch[size] = kmer
                batch[size + 1] = slot
                batch[size + 2] = piece << 17 | length << 9 | position << 1 | (backward < forward)
                size += 3 * inside
        piece += 1
    return size, piece


@helper
def slot_of(kmer: int, slot: int, table: Int64s, slots: int) -> int:
    """Of a k-mer that was counted, probing from `slot`."""
    while shift_right(item(table, slot), COUNT_BITS) != kmer:
        slot = next_slot(slot, slots)
    return slot
