"""Primers and barcodes that many reads of a library begin with. They would hide every overlap."""

import numpy as np

from biowarp.binning.pieces import PIECE_WORDS, Words
from biowarp.compute.arrays import Bytes

_PIECES_EXAMINED = 4096
_SHORTEST, _LONGEST = 12, 64
_LEAST_HOLDERS, _LEAST_PERCENT = 20, 2
_AGREEING_PERCENT = 75
_BASES_PER_MISMATCH = 8
_BLOCK = 1 << 14
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)


def cut_primers(words: Words, lengths: Bytes) -> tuple[int, int]:
    """From one library's pieces, in place. Returns how many pieces lost how many bases."""
    rows = words.reshape(-1, PIECE_WORDS)
    primers = _find_primers(_first_bases(rows[:: len(rows) // _PIECES_EXAMINED + 1]))
    pieces = bases = 0
    for start in range(0, len(rows) if primers else 0, _BLOCK):
        block, left = rows[start : start + _BLOCK], lengths[start : start + _BLOCK]
        first_bases, uncut = _first_bases(block), np.ones(len(block), np.bool_)
        for primer in primers:
            mismatches = (first_bases[:, : len(primer)] != primer).sum(axis=1)
            holds = uncut & (mismatches <= len(primer) // _BASES_PER_MISMATCH)
            holds &= left >= len(primer)
            block[holds] = _without_first(block[holds], len(primer))
            left[holds] -= len(primer)
            uncut &= ~holds
            bases += len(primer) * int(holds.sum())
        pieces += int((~uncut).sum())
    return pieces, bases


def _find_primers(first_bases: Bytes) -> list[Bytes]:
    """The longest first. Reads that never part are copies of one, and have no primer."""
    keys = first_bases[:, :_SHORTEST] @ 4 ** np.arange(_SHORTEST)
    starts, counts = np.unique(keys, return_counts=True)
    primers = []
    for start in starts[counts >= max(_LEAST_HOLDERS, len(keys) * _LEAST_PERCENT // 100)]:
        votes = (first_bases[keys == start, :, None] == np.arange(4)).sum(axis=0)
        parted = 100 * votes.max(axis=1) < _AGREEING_PERCENT * votes.sum(axis=1)
        if parted.any():
            primers.append(votes.argmax(axis=1)[: parted.argmax()].astype(np.uint8))
    return sorted(primers, key=len, reverse=True)


def _first_bases(rows: Words) -> Bytes:
    packed = np.ascontiguousarray(rows[:, : _LONGEST // 32]).view(np.uint8)
    bases: Bytes = (packed[:, :, None] >> _SHIFTS & np.uint8(3)).reshape(len(rows), _LONGEST)
    return bases


def _without_first(rows: Words, count: int) -> Words:
    skipped, bits = divmod(2 * count, 64)
    padded = np.pad(rows[:, skipped:], ((0, 0), (0, skipped + 1)))
    # In two shifts, since one by 64 is undefined.
    carried = padded[:, 1:] << np.uint64(1) << np.uint64(63 - bits)
    shifted: Words = padded[:, :-1] >> np.uint64(bits) | carried
    return shifted
