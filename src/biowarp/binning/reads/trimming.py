"""Which stretch of a read is worth keeping, judged from that read alone and in integers."""

import numpy as np

from biowarp.binning.reads.packed_bases import LOW_BITS, bases_at, mismatches
from biowarp.compute import vectors
from biowarp.compute.arrays import Bytes
from biowarp.compute.jit import helper

LOW_QUALITY = 13
"""An error in 20. A quality is low if it is below both this and half the read's mean, so reads
whose qualities are all poor, or made up, stay whole."""

_PHRED_ZERO = 33
# A good base scores 1.
_LOW_PENALTY = 2
_UNKNOWN_PENALTY = 4
_UNKNOWN_RUN = 4  # no stretch crosses so many in a row

_TAIL_BASES = 12
_TAIL_ERRORS = 2
_TAIL_PENALTY = 3
_TAIL_DROP = 12

_BASE, _UNKNOWN, _AMINO_ACID = range(3)
_KINDS = np.full(vectors.TABLE_SIZE, _AMINO_ACID, np.uint8)  # by a letter's low five bits
_KINDS[[letter % len(_KINDS) for letter in b"NXRYKMSWBDHV"]] = _UNKNOWN
_KINDS[[letter % len(_KINDS) for letter in b"ACGTU"]] = _BASE


@helper
def low_limit(text: Bytes, qualities: int, length: int) -> int:
    """The first quality character that is not low in this read."""
    total = 0
    for index in range(length):
        total += text[np.uint64(qualities + index)] - _PHRED_ZERO
    if total >= 2 * LOW_QUALITY * length:
        return _PHRED_ZERO + LOW_QUALITY
    return _PHRED_ZERO + (total + 2 * length - 1) // (2 * length)


@helper
def best_stretch(
    text: Bytes, bases: int, qualities: int, limit: int, length: int, packed: Bytes
) -> tuple[int, int, int]:
    """The start and end of the stretch that scores highest, and a count of protein's letters.

    Only flawed bases are visited. In `packed`, an unknown one becomes a base that follows from its
    position, so it mostly mismatches and builds no homopolymer.
    """
    lanes = vectors.lane_count(text)
    best = best_start = best_end = amino_acids = 0
    score = start = scored = unknown_run = 0
    for block in range(0, length, lanes):
        letters = vectors.bits_right(vectors.bits_left(vectors.load(text, bases + block), 3), 3)
        kinds = vectors.look_up(_KINDS, 0, letters)
        unknown = vectors.lanes_at_least(kinds, vectors.splat(text, _UNKNOWN))
        low = vectors.lanes_at_least(
            vectors.splat(text, limit - 1), vectors.load(text, qualities + block)
        )
        flawed = unknown | low
        while flawed:
            position = block + vectors.lowest_bit(flawed)
            flawed &= flawed - 1
            if position >= length:
                break
            score += position - scored
            if score > best:
                best, best_start, best_end = score, start, position
            kind = _KINDS[text[bases + position] & (vectors.TABLE_SIZE - 1)]
            if kind == _BASE:
                unknown_run = 0
                score -= _LOW_PENALTY
            else:
                unknown_run = 1 + unknown_run * (position == scored)
                score -= _UNKNOWN_PENALTY
                amino_acids += kind == _AMINO_ACID
                shift = 2 * (position & 3)
                stand_in = (position * 0x9E37_79B1 >> 30) & 3
                packed[position >> 2] = packed[position >> 2] & ~(3 << shift) | stand_in << shift
            scored = position + 1
            if score < 0 or unknown_run >= _UNKNOWN_RUN:
                score, start = 0, scored
    if score + length - scored > best:
        best_start, best_end = start, length
    return best_start, best_end, amino_acids


@helper
def tail_start(packed: Bytes, start: int, end: int) -> int:
    """Where the homopolymers that end this stretch begin, as poly-A and then poly-G; or `end`."""
    while end - start >= _TAIL_BASES:
        last = bases_at(packed, end - _TAIL_BASES, _TAIL_BASES)
        base = 0
        while (
            base < 4 and mismatches(last, base * (LOW_BITS >> 64 - 2 * _TAIL_BASES)) > _TAIL_ERRORS
        ):
            base += 1
        if base == 4:
            break
        position = end
        score = best = 0
        while position > start and score > best - _TAIL_DROP:
            position -= 1
            score += 1 if bases_at(packed, position, 1) == base else -_TAIL_PENALTY
            if score > best:
                best, end = score, position
    return end
