"""The statistical parameters that blastn 2.12 tabulates. The figures are NCBI's (public domain)."""

import math

from biowarp.homology.statistics.length_adjustment import AdjustedStatistics
from biowarp.homology.statistics.significance import five_digits
from biowarp.homology.statistics.ungapped import ungapped_statistics
from biowarp.sequences.matrices.nucleotide import reward_and_penalty
from biowarp.sequences.scoring import Scoring

# (reward, penalty): {(gap open, gap extend): (lambda, K, alpha, beta)}
GAPPED = {
    (1, -5): {(3, 3): (1.39, 0.747, 1.00, 0)},
    (1, -4): {
        (1, 2): (1.36, 0.67, 1.1, 0),
        (0, 2): (1.26, 0.43, 1.4, -1),
        (2, 1): (1.35, 0.61, 1.2, -1),
        (1, 1): (1.22, 0.35, 1.7, -3),
    },
    (2, -7): {
        (2, 4): (0.68, 0.67, 0.55, 0),
        (0, 4): (0.63, 0.43, 0.7, -1),
        (4, 2): (0.675, 0.62, 0.6, -1),
        (2, 2): (0.61, 0.35, 1.7, -3),
    },
    (1, -3): {
        (2, 2): (1.37, 0.70, 1.1, 0),
        (1, 2): (1.35, 0.64, 1.2, -1),
        (0, 2): (1.25, 0.42, 1.5, -2),
        (2, 1): (1.34, 0.60, 1.2, -1),
        (1, 1): (1.21, 0.34, 1.7, -2),
    },
    (2, -5): {
        (2, 4): (0.67, 0.59, 0.6, -1),
        (0, 4): (0.62, 0.39, 0.8, -2),
        (4, 2): (0.67, 0.61, 0.65, -2),
        (2, 2): (0.56, 0.32, 0.95, -4),
    },
    (1, -2): {
        (2, 2): (1.33, 0.62, 1.2, 0),
        (1, 2): (1.30, 0.52, 1.4, -2),
        (0, 2): (1.19, 0.34, 1.8, -3),
        (3, 1): (1.32, 0.57, 1.3, -1),
        (2, 1): (1.29, 0.49, 1.4, -1),
        (1, 1): (1.14, 0.26, 2.2, -5),
    },
    (2, -3): {
        (4, 4): (0.63, 0.42, 0.75, -2),
        (2, 4): (0.615, 0.37, 0.85, -3),
        (0, 4): (0.55, 0.21, 1.2, -5),
        (3, 3): (0.615, 0.37, 0.9, -3),
        (6, 2): (0.63, 0.42, 0.75, -2),
        (5, 2): (0.625, 0.41, 0.8, -2),
        (4, 2): (0.61, 0.35, 0.9, -3),
        (2, 2): (0.515, 0.14, 1.55, -9),
    },
    (3, -4): {
        (6, 3): (0.389, 0.25, 0.7, -5),
        (5, 3): (0.375, 0.21, 0.8, -6),
        (4, 3): (0.351, 0.14, 1.0, -9),
        (6, 2): (0.362, 0.16, 0.8, -4),
        (5, 2): (0.330, 0.092, 1.2, -13),
        (4, 2): (0.281, 0.046, 1.8, -23),
    },
    (4, -5): {
        (6, 5): (0.28, 0.21, 0.6, -7),
        (5, 5): (0.27, 0.17, 0.7, -9),
        (4, 5): (0.25, 0.10, 0.8, -10),
        (3, 5): (0.23, 0.065, 0.9, -11),
    },
    (1, -1): {
        (3, 2): (1.09, 0.31, 2.0, -2),
        (2, 2): (1.07, 0.27, 2.2, -3),
        (1, 2): (1.02, 0.21, 2.8, -6),
        (0, 2): (0.80, 0.064, 4.8, -16),
        (4, 1): (1.08, 0.28, 2.0, -2),
        (3, 1): (1.06, 0.25, 2.3, -4),
        (2, 1): (0.99, 0.17, 3.3, -10),
    },
    (3, -2): {(5, 5): (0.208, 0.030, 2.9, -47)},
    (5, -4): {
        (10, 6): (0.163, 0.068, 1.0, -19),
        (8, 6): (0.146, 0.039, 1.3, -29),
    },
}

# From these costs to open and to extend a gap upward, the figures without gaps apply.
PROHIBITIVE_GAPS = {
    (1, -5): (3, 3),
    (1, -4): (2, 2),
    (2, -7): (4, 4),
    (1, -3): (2, 2),
    (2, -5): (4, 4),
    (1, -2): (2, 2),
    (2, -3): (6, 4),
    (3, -4): (6, 3),
    (4, -5): (12, 8),
    (1, -1): (4, 2),
    (3, -2): (5, 5),
    (5, -4): (25, 10),
}
_UNGAPPED_BETA = {(1, -1): -2, (2, -3): -2}
_ROUNDED_TO_EVEN = {(2, -7), (2, -5), (2, -3), (3, -4)}


def tabulated_nucleotide_statistics(scoring: Scoring) -> AdjustedStatistics | None:
    """Only the scores of the four bases identify the scheme. Its multiples are served too."""
    scores = reward_and_penalty(scoring.matrix)
    if scores is None:
        return None
    unit = math.gcd(*scores)
    scheme = (scores[0] // unit, scores[1] // unit)
    if scheme not in GAPPED:
        return None
    step = 2 if scheme in _ROUNDED_TO_EVEN else 1

    for (gap_open, gap_extend), (decay, k, alpha, beta) in GAPPED[scheme].items():
        if (gap_open * unit, gap_extend * unit) == (scoring.gap_open, scoring.gap_extend):
            return AdjustedStatistics(False, decay / unit, k, alpha / decay, beta, step)

    least_open, least_extend = PROHIBITIVE_GAPS[scheme]
    if scoring.gap_open < least_open * unit or scoring.gap_extend < least_extend * unit:
        return None
    ungapped = ungapped_statistics(scoring.matrix, nucleotides=True)
    assert ungapped is not None  # a random pair loses under each of the tabulated schemes
    return AdjustedStatistics(
        estimated=False,
        decay=round(ungapped.decay, 12),
        k=five_digits(ungapped.k),
        length_per_nat=five_digits(ungapped.spans.mean_slope / ungapped.decay),
        length_intercept=_UNGAPPED_BETA.get(scores, 0),
        step=step,
    )
