"""Symmetric DUST, which finds DNA of low complexity (Morgulis, Gertz, Schäffer and Agarwala 2006).

A stretch of n overlapping triplets scores its pairs of equal triplets, divided by n - 1. It is
perfect if it fits in a window, scores above a tenth of the level, and holds no stretch that scores
more. Every perfect stretch is masked. The settings are those of BLAST.
"""

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.nucleotide import BASES, iupac_code_of
from biowarp.sequences.sequence_set import SequenceSet

LEVEL = 20
WINDOW = 64

_WINDOW_TRIPLETS = WINDOW - 2
_TRIPLET_KINDS = len(BASES) ** 3
_HARMLESS_COPIES = LEVEL // 5  # a stretch needs more copies of some triplet to pass the level

_UNKNOWN = alphabet.UNKNOWN
_BASE_OF = np.array([BASES.find(iupac_code_of(letter)) for letter in alphabet.LETTERS])


def mask_low_complexity(sequences: SequenceSet) -> Bytes:
    """A copy of the residues with X in every region of low complexity.

    No region reaches across a letter other than A, C, G, T and U.
    """
    residues = np.require(sequences.residues, np.uint8, ["C", "W"])
    masked = residues.copy()
    _mask_sequences(
        residues,
        np.require(sequences.offsets, np.int64, ["C", "W"]),
        np.zeros((3, _TRIPLET_KINDS), np.int64),
        np.zeros(WINDOW, np.int64),
        np.zeros(WINDOW, np.float64),
        masked,
    )
    return masked


@kernel
def _mask_sequences(
    residues: Bytes, offsets: Int64s, counts: Int64s, triplets: Int64s, best: Floats, masked: Bytes
) -> None:
    """`counts` is scratch space that is zero between uses."""
    for index in range(len(offsets) - 1):
        start, end = offsets[index], offsets[index + 1]
        while start < end:
            stop = start
            while stop < end and _BASE_OF[residues[stop]] >= 0:
                stop += 1
            _mask_bases(residues[start:stop], counts, triplets, best, masked[start:stop])
            start = stop + 1


@helper
def _mask_bases(
    bases: Bytes, counts: Int64s, triplets: Int64s, best: Floats, masked: Bytes
) -> None:
    """Slide the window along. `triplets` and `best` are rings, indexed by a triplet's position.

    The tail is the longest end of the window with only harmless numbers of copies. A perfect
    stretch that ends here is longer than the tail, and has no more pairs than the window.
    """
    in_window, in_tail = counts[0], counts[1]
    first = tail = pairs = 0
    for last in range(len(bases) - 2):
        if last - first == _WINDOW_TRIPLETS:
            leaving = triplets[first % WINDOW]
            in_window[leaving] -= 1
            pairs -= in_window[leaving]
            if tail == first:
                in_tail[leaving] -= 1
                tail += 1
            first += 1
        triplet = (
            16 * _BASE_OF[bases[last]] + 4 * _BASE_OF[bases[last + 1]] + _BASE_OF[bases[last + 2]]
        )
        triplets[last % WINDOW] = triplet
        best[last % WINDOW] = 0.0
        pairs += in_window[triplet]
        in_window[triplet] += 1
        in_tail[triplet] += 1
        while in_tail[triplet] > _HARMLESS_COPIES:
            in_tail[triplets[tail % WINDOW]] -= 1
            tail += 1
        if tail > first and 10 * pairs > LEVEL * (last + 1 - tail):
            start = _longest_perfect(triplets, first, last, counts[2], best)
            if start < last:
                for position in range(start, last + 3):
                    masked[position] = _UNKNOWN
    for position in range(first, len(bases) - 2):
        in_window[triplets[position % WINDOW]] = in_tail[triplets[position % WINDOW]] = 0


@helper
def _longest_perfect(triplets: Int64s, first: int, last: int, counts: Int64s, best: Floats) -> int:
    """Where the longest perfect stretch that ends with triplet `last` starts, or else `last`.

    `best` has the score of the latest perfect stretch from each position, or 0.
    """
    longest, pairs, best_inside = last, 0, 0.0
    counts[triplets[last % WINDOW]] = 1
    for start in range(last - 1, first - 1, -1):
        triplet = triplets[start % WINDOW]
        pairs += counts[triplet]
        counts[triplet] += 1
        best_inside = max(best_inside, best[start % WINDOW])
        if 10 * pairs > LEVEL * (last - start) and pairs / (last - start) >= best_inside:
            best[start % WINDOW] = best_inside = pairs / (last - start)
            longest = start
    for position in range(first, last + 1):
        counts[triplets[position % WINDOW]] = 0
    return longest
