"""Scores for the letters that a matrix leaves out."""

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.scale import scale_of, standard_scores

# U and O follow BLAST+. The others are the IUPAC codes for one of two residues.
_SCORED_AS = {"U": "C", "O": "X", "B": "DN", "Z": "EQ", "J": "IL"}

# What X costs. In half or third bits this rounds to the 1 of BLAST+; finer units need more.
_UNKNOWN_NATS = 0.3


def complete_matrix(letters: str, figures: Int32s) -> Int32s:
    """A matrix indexed by alphabet codes, from figures for `letters`, the standard 20 among them.

    Where they are missing, X scores -1 (more in units finer than a third of a bit), * the lowest
    standard score (1 against itself), U as C, O as X, and B, Z and J the mean of their two
    residues, rounded down.
    """
    codes = alphabet.encode(letters)
    matrix = np.zeros((alphabet.SIZE, alphabet.SIZE), np.int32)
    matrix[np.ix_(codes, codes)] = figures

    if "X" not in letters:
        scale = scale_of(matrix)
        cost = max(1, round(_UNKNOWN_NATS / scale.decay)) if scale else 1
        matrix[alphabet.UNKNOWN, :] = matrix[:, alphabet.UNKNOWN] = -cost
    if "*" not in letters:
        matrix[alphabet.STOP, :] = matrix[:, alphabet.STOP] = standard_scores(matrix).min()
        matrix[alphabet.STOP, alphabet.STOP] = 1

    # Each letter stands for two, which are often the same, so one mean of four covers all cases.
    meanings = [
        letter if letter in letters else _SCORED_AS.get(letter, letter)
        for letter in alphabet.LETTERS
    ]
    first = alphabet.encode("".join(meaning[0] for meaning in meanings))
    second = alphabet.encode("".join(meaning[-1] for meaning in meanings))
    rows = matrix[first] + matrix[second]
    return np.ascontiguousarray((rows[:, first] + rows[:, second]) // 4)
