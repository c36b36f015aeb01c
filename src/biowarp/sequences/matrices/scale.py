"""What a matrix's scores are worth between random sequences (Karlin and Altschul 1990)."""

import math
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.nucleotide import BASES, base_scores

STANDARD_CODES = alphabet.encode(alphabet.STANDARD_AMINO_ACIDS)

BACKGROUND: Floats = np.array(
    [
        *(0.07805, 0.05129, 0.04487, 0.05364, 0.01925, 0.04264, 0.06295, 0.07377, 0.02199, 0.05142),
        *(0.09019, 0.05744, 0.02243, 0.03856, 0.05203, 0.07120, 0.05841, 0.01330, 0.03216, 0.06441),
    ]
)
"""Frequencies of the standard amino acids, from Robinson and Robinson (1991), as BLAST uses."""


@dataclass(frozen=True)
class Scale:
    """The law of a matrix's chance alignments without gaps."""

    decay: float  # lambda: nats per unit of score
    entropy: float  # H: nats per aligned pair


def standard_scores(matrix: Int32s) -> Int32s:
    """The 20 x 20 part, in the order of BACKGROUND."""
    return matrix[np.ix_(STANDARD_CODES, STANDARD_CODES)]


def scores_and_background(matrix: Int32s, nucleotides: bool) -> tuple[Int32s, Floats]:
    """The scores of the standard letters, and their frequencies. All bases are equally likely."""
    if nucleotides:
        return base_scores(matrix), np.full(len(BASES), 1 / len(BASES))
    return standard_scores(matrix), BACKGROUND


def score_distribution(matrix: Int32s, nucleotides: bool = False) -> tuple[Int64s, Floats]:
    """The scores that a random pair of residues can have, ascending, and their probabilities."""
    figures, background = scores_and_background(matrix, nucleotides)
    scores, kinds = np.unique(figures.ravel(), return_inverse=True)
    probabilities = np.bincount(kinds, np.outer(background, background).ravel())
    return scores.astype(np.int64), probabilities / probabilities.sum()


def scale_of(matrix: Int32s, nucleotides: bool = False) -> Scale | None:
    """None unless a random pair is expected to lose and some pair gains."""
    scores, probabilities = score_distribution(matrix, nucleotides)
    if scores[-1] <= 0 or probabilities @ scores > -1e-9:
        return None
    # The mean of exp(lambda * score) is convex in lambda, and above 1 where the top score alone
    # brings it to 1. From there Newton's steps descend to the positive root and never overshoot.
    decay = -math.log(probabilities[-1]) / float(scores[-1])
    for _ in range(200):
        weights = probabilities * np.exp(decay * scores)
        mean_score = float(weights @ scores)
        step = float(weights.sum() - 1) / mean_score
        if step <= 1e-13 * decay:
            break
        decay -= step
    return Scale(decay, decay * mean_score)
