"""Statistical parameters for any scoring scheme, fitted to a fixed sample of chance alignments."""

import math

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats
from biowarp.homology.statistics import islands
from biowarp.homology.statistics.finite_size import FiniteSizeStatistics, Spans
from biowarp.homology.statistics.length_adjustment import AdjustedStatistics
from biowarp.homology.statistics.significance import five_digits
from biowarp.homology.statistics.ungapped import ungapped_statistics
from biowarp.sequences.scoring import Scoring

# Nats here are scores times the ungapped lambda.
_PROHIBITIVE_GAP_NATS = 16.0  # chance alignments of proteins all but never pay this for a gap
_RUNAWAY_NATS = 50.0  # about twice the best island under the cheapest gaps that BLAST+ allows

# Gaps that lower lambda further are so close to linear growth that no fit can be trusted. The
# lowest share among the schemes of BLAST+ is 0.63.
_LEAST_DECAY_SHARE = 0.55

# The law holds for high scores only, so fitting more islands trades noise for bias.
_SAMPLED_ISLANDS = 15_000
_FITTED_ISLANDS = 6_000
_FEWEST_ISLANDS = 500

# Where extending a gap is free, a few islands with gaps longer than a protein would swamp the rest.
_LONGEST_GAP = 100

_CELLS = islands.LENGTH**2


def estimate_statistics(scoring: Scoring) -> FiniteSizeStatistics | None:
    """The same figures on every run, or None if chance scores do not follow the law."""
    ungapped = ungapped_statistics(scoring.matrix, scoring.nucleotides)
    if ungapped is None:
        return None
    if ungapped.decay * (scoring.gap_open + scoring.gap_extend) >= _PROHIBITIVE_GAP_NATS:
        return _rounded(ungapped.decay, ungapped.k, ungapped.spans)

    lowest_nats = math.log(ungapped.k * _CELLS / _SAMPLED_ISLANDS)
    sample = islands.sample_islands(
        scoring,
        lowest=max(1, math.floor(lowest_nats / ungapped.decay)),
        highest=math.ceil(_RUNAWAY_NATS / ungapped.decay),
    )
    if sample is None or len(sample.scores) < _FEWEST_ISLANDS:
        return None
    return _fit(sample, ungapped)


def estimate_nucleotide_statistics(scoring: Scoring) -> AdjustedStatistics | None:
    """The same estimate, in the form that blastn uses."""
    law = estimate_statistics(scoring)
    if law is None:
        return None
    length_per_nat = law.spans.mean_slope / law.decay
    return AdjustedStatistics(True, law.decay, law.k, length_per_nat, law.spans.mean_intercept, 1)


def _fit(sample: islands.Islands, ungapped: FiniteSizeStatistics) -> FiniteSizeStatistics | None:
    fitted = sample.scores >= sample.scores[:_FITTED_ISLANDS][-1]
    scores = sample.scores[fitted].astype(np.float64)

    # K cells exp(-lambda S) islands reach S. Unlike the mean excess over a threshold, a line
    # through those counts needs no knowledge of the steps in which scores come.
    log_rates = np.log(np.searchsorted(-scores, -scores, side="right") / _CELLS)
    decay = min(-1 / _line(log_rates, scores)[0], ungapped.decay)
    if decay < _LEAST_DECAY_SHARE * ungapped.decay:
        return None
    k = math.exp(np.mean(log_rates + decay * scores))
    return _rounded(decay, k, _fit_spans(sample, fitted, ungapped.spans))


def _fit_spans(sample: islands.Islands, fitted: NDArray[np.bool_], ungapped: Spans) -> Spans:
    fitted = fitted & (np.abs(sample.query_spans - sample.target_spans) <= _LONGEST_GAP)
    scores = sample.scores[fitted].astype(np.float64)
    query_spans, target_spans = sample.query_spans[fitted], sample.target_spans[fitted]
    # The E-value treats both sequences alike, so an asymmetric matrix gets the mean of the two.
    mean = _line(scores, (query_spans + target_spans) / 2, ungapped.mean_slope)
    query_excess = query_spans - (mean[0] * scores + mean[1])
    target_excess = target_spans - (mean[0] * scores + mean[1])
    variance = _line(scores, (query_excess**2 + target_excess**2) / 2, ungapped.variance_slope)
    covariance = _line(scores, query_excess * target_excess, ungapped.covariance_slope)
    return Spans(*mean, *variance, *covariance)


def _line(x: Floats, y: Floats, least_slope: float = -math.inf) -> tuple[float, float]:
    """The least-squares slope and intercept."""
    centred = x - x.mean()
    slope = max(float(centred @ y / (centred @ centred)), least_slope)
    return slope, float(y.mean() - slope * x.mean())


def _rounded(decay: float, k: float, spans: Spans) -> FiniteSizeStatistics:
    decay, k, *moments = map(five_digits, (decay, k, *spans))
    return FiniteSizeStatistics(estimated=True, decay=decay, k=k, spans=Spans(*moments))
