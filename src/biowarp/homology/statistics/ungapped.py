"""The exact law of chance alignments without gaps (Karlin and Altschul 1990)."""

import math

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.homology.statistics.finite_size import FiniteSizeStatistics, Spans
from biowarp.sequences.matrices.scale import scale_of, score_distribution

# With fewer nats a pair, a significant alignment would be longer than nearly every protein.
_LEAST_ENTROPY = 0.01


def ungapped_statistics(matrix: Int32s, nucleotides: bool = False) -> FiniteSizeStatistics | None:
    scale = scale_of(matrix, nucleotides)
    if scale is None or scale.entropy < _LEAST_ENTROPY:
        return None
    scores, probabilities = score_distribution(matrix, nucleotides)

    # Along a high-scoring alignment the score is a random walk with these step probabilities, and
    # the span is the time that it takes to get there.
    aligned = probabilities * np.exp(scale.decay * scores)
    gain = float(aligned @ scores)
    variance_slope = float(aligned @ (scores - gain) ** 2) / gain**3
    spans = Spans(1 / gain, 0.0, variance_slope, 0.0, variance_slope, 0.0)

    unit = int(np.gcd.reduce(scores))
    unit_decay = scale.decay * unit
    series = _karlin_series(scores // unit, probabilities, unit_decay)
    k = unit_decay * math.exp(-2 * series) / (scale.entropy * -math.expm1(-unit_decay))
    return FiniteSizeStatistics(estimated=True, decay=scale.decay, k=k, spans=spans)


def _karlin_series(scores: Int64s, probabilities: Floats, decay: float) -> float:
    """The sum over n of E[min(1, exp(decay S))] / n, where S is the total of n random scores.

    Weighting each probability by exp(decay score / 2) leaves E[exp(-decay |S| / 2)] to find, and
    makes the series converge. Under a Fourier transform n-fold convolution is the n-th power, so
    the whole series is -log(1 - x), however slowly its terms fall.
    """
    size = 1 << math.ceil(math.log2(64 + 40 / decay))
    weights = np.bincount(scores % size, probabilities * np.exp(decay * scores / 2), size)
    series = np.fft.irfft(-np.log(1 - np.fft.rfft(weights)), size)
    totals = np.arange(size)
    return float(series @ np.exp(-decay / 2 * np.minimum(totals, size - totals)))
