"""Matrices for DNA and RNA, over the same letter codes as those for proteins."""

import math

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.sequences import alphabet

BASES = "ACGT"

IUPAC = {
    **{base: base for base in BASES},
    **{"R": "AG", "Y": "CT", "M": "AC", "K": "GT", "W": "AT", "S": "CG"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}
"""The bases that each code stands for."""

EDNAFULL_NAMES = ("EDNAFULL", "NUC.4.4")

_BASE_CODES = alphabet.encode(BASES)


def iupac_code_of(letter: str) -> str:
    """U is T, and a letter that is no IUPAC code is N."""
    return "T" if letter == "U" else letter if letter in IUPAC else "N"


def base_scores(matrix: Int32s) -> Int32s:
    """The 4 x 4 part, in the order of BASES."""
    return matrix[np.ix_(_BASE_CODES, _BASE_CODES)]


def reward_and_penalty(matrix: Int32s) -> tuple[int, int] | None:
    """None unless all matches of bases score one gain, and all mismatches one loss."""
    scores = base_scores(matrix)
    reward, penalty = int(scores[0, 0]), int(scores[0, 1])
    uniform = np.array_equal(scores, np.where(np.eye(len(BASES), dtype=bool), reward, penalty))
    return (reward, penalty) if uniform and reward > 0 > penalty else None


def reward_matrix(reward: int, penalty: int) -> Int32s:
    """As in blastn, two codes that share a base count as one match among the wider code's bases."""

    def score(row: str, column: str) -> int:
        if not set(row) & set(column):
            return penalty
        choices = max(len(row), len(column))
        return _nearest((reward + (choices - 1) * penalty) / choices)

    figures = [[score(row, column) for column in IUPAC.values()] for row in IUPAC.values()]
    return complete_nucleotide_matrix("".join(IUPAC), np.array(figures, np.int32))


def ednafull_matrix() -> Int32s:
    from scoring_matrices.lib import ScoringMatrix

    published = ScoringMatrix.from_name("NUC.4.4")
    figures = [[published[row, column] for column in IUPAC] for row in IUPAC]
    return complete_nucleotide_matrix("".join(IUPAC), np.array(figures, np.int32))


def complete_nucleotide_matrix(letters: str, figures: Int32s) -> Int32s:
    """A matrix indexed by alphabet codes, from figures for `letters`, the four bases among them.

    A missing IUPAC code scores the rounded mean of its bases. X in a query is what masking
    writes, and scores 0, so that it neither adds to an alignment nor breaks it.
    """
    meanings = [
        [letters.index(given) for given in (code if code in letters else IUPAC[code])]
        for code in map(iupac_code_of, alphabet.LETTERS)
    ]
    table = figures.tolist()

    def score(rows: list[int], columns: list[int]) -> int:
        total = sum(table[row][column] for row in rows for column in columns)
        return _nearest(total / (len(rows) * len(columns)))

    matrix = np.array([[score(row, column) for column in meanings] for row in meanings], np.int32)
    matrix[alphabet.UNKNOWN] = 0
    return matrix


def _nearest(score: float) -> int:
    """Halves round away from zero, as in BLAST+."""
    return int(score + math.copysign(0.5, score))
