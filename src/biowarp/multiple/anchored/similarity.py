"""Whether a family has anchors to offer. This compiles nothing."""

from itertools import combinations

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.multiple.anchored.letters import UNKNOWN, Letters, letters_of
from biowarp.multiple.family import Family

_SAMPLE = 10
_NUCLEOTIDES, _PROTEINS = (16, 0.72), (6, 0.6)  # the size of a word, and the least identity


def is_similar(family: Family) -> bool:
    """Whether most pairs from a sample of its longer sequences share enough words."""
    letters = letters_of(family.nucleotide)
    size, identity = _NUCLEOTIDES if family.nucleotide else _PROTEINS
    lengths = family.lengths
    longer = np.flatnonzero(lengths >= np.sort(lengths)[max(len(family) // 2 - 1, 0)])
    count = min(_SAMPLE, len(longer))
    sample = longer[np.arange(count) * len(longer) // count]
    words = [
        _words_held_once(family.residues[start : start + length], size, letters)
        for start, length in zip(family.offsets[sample], lengths[sample], strict=True)
    ]
    votes = [
        len(np.intersect1d(one, other, assume_unique=True))
        > identity**size * min(len(one), len(other))
        for one, other in combinations(words, 2)
    ]
    return 2 * sum(votes) >= len(votes)


def _words_held_once(residues: Bytes, size: int, letters: Letters) -> Int64s:
    classes, count = letters.classes[residues], max(len(residues) - size + 1, 0)
    words, known = np.zeros(count, np.int64), np.ones(count, np.bool_)
    for at in range(size):
        words = words << letters.class_bits | classes[at : at + count]
        known &= classes[at : at + count] != UNKNOWN
    distinct, counts = np.unique(words[known], return_counts=True)
    once: Int64s = distinct[counts == 1]
    return once
