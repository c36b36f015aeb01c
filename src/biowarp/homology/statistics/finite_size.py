"""E-values with the finite-size correction of BLAST+ (Park, Sheetlin, Ma, Madden and Spouge 2012).

An alignment that scores S takes up a normally distributed span of each sequence. For a sequence of
length L, the `room` is the mean of max(0, L - span), and `fits` is the chance that span <= L:

    E = K exp(-lambda S) (room_query room_target + covariance fits_query fits_target) N / n

Here N counts the database's residues, n the target's, and the covariance is that of the two spans.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.homology.statistics.significance import (
    HIGHEST_CUTOFF,
    Statistics,
    class_ends,
    with_margin,
)


class Spans(NamedTuple):
    """Moments of the spans of a chance alignment, each as slope * score + intercept."""

    mean_slope: float  # a
    mean_intercept: float
    variance_slope: float  # alpha, above 0
    variance_intercept: float
    covariance_slope: float  # sigma, at least 0
    covariance_intercept: float


@dataclass(frozen=True)
class FiniteSizeStatistics(Statistics):
    spans: Spans

    def evalues(
        self,
        scores: Int32s,
        query_lengths: Int64s,
        target_lengths: Int64s,
        database_residues: int,
    ) -> Floats:
        if not len(scores) == len(query_lengths) == len(target_lengths):
            raise ValueError("each score needs one query length and one target length")
        evalues = np.empty(len(scores), np.float64)
        _fill_evalues(
            self.decay,
            self.k * float(database_residues),
            self.spans,
            np.require(scores, np.int32, ["C", "W"]),
            np.require(query_lengths, np.int64, ["C", "W"]),
            np.require(target_lengths, np.int64, ["C", "W"]),
            evalues,
        )
        return evalues

    def lowest_passing_scores(
        self, query_lengths: Int64s, length_edges: Int64s, database_residues: int, evalue: float
    ) -> Int32s:
        shortest, longest = class_ends(length_edges)
        cutoffs = np.full((len(query_lengths), len(shortest)), HIGHEST_CUTOFF, np.int32)
        _lower_cutoffs(
            self.decay,
            self.k * float(database_residues),
            self.spans,
            np.require(query_lengths, np.int64, ["C", "W"]),
            shortest,
            longest,
            with_margin(evalue),
            np.empty((len(shortest), 4), np.float64),
            np.full(len(query_lengths), len(shortest), np.int64),
            cutoffs,
        )
        return cutoffs


@helper
def _span_moments(decay: float, spans: Spans, score: float) -> tuple[float, float, float]:
    """The mean, the standard deviation and the covariance. The floors are for low scores."""
    variance = max(
        2 * spans.variance_slope / decay, spans.variance_slope * score + spans.variance_intercept
    )
    covariance = max(
        2 * spans.covariance_slope / decay,
        spans.covariance_slope * score + spans.covariance_intercept,
    )
    return spans.mean_slope * score + spans.mean_intercept, math.sqrt(variance), covariance


@helper
def _room_and_fits(length: int, mean: float, deviation: float) -> tuple[float, float]:
    z = (length - mean) / deviation
    fits = 0.5 * math.erfc(-z / math.sqrt(2.0))
    density = math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)
    # The two terms nearly cancel for a short sequence, and rounding could leave less than 0.
    return max(0.0, deviation * (z * fits + density)), fits


@kernel
def _fill_evalues(
    decay: float,
    k_residues: float,
    spans: Spans,
    scores: Int32s,
    query_lengths: Int64s,
    target_lengths: Int64s,
    evalues: Floats,
) -> None:
    for pair in range(len(scores)):
        score = scores[pair] * 1.0
        mean, deviation, covariance = _span_moments(decay, spans, score)
        query_room, query_fits = _room_and_fits(query_lengths[pair], mean, deviation)
        target_room, target_fits = _room_and_fits(target_lengths[pair], mean, deviation)
        area = query_room * target_room + covariance * query_fits * target_fits
        evalues[pair] = k_residues * area / target_lengths[pair] * math.exp(-decay * score)


@kernel
def _lower_cutoffs(
    decay: float,
    k_residues: float,
    spans: Spans,
    query_lengths: Int64s,
    shortest: Int64s,
    longest: Int64s,
    evalue: float,
    target_terms: Floats,
    unsettled: Int64s,
    cutoffs: Int32s,
) -> None:
    """Lower each cutoff to the first score at which a lower bound on E passes.

    `fits` grows with the target's length n, and is the slope of `room`. So over a class, `fits` is
    at least its value at the shortest length, and `room` at least its tangent there. That bounds E
    by (A + B n) / n, which is least at one end of the class. `unsettled` counts, for each query,
    the classes that have no cutoff yet.
    """
    for score in range(1, HIGHEST_CUTOFF):
        mean, deviation, covariance = _span_moments(decay, spans, score * 1.0)
        rate = k_residues * math.exp(-decay * score)
        for group in range(len(shortest)):
            low, high = shortest[group], longest[group]
            room, fits = _room_and_fits(low, mean, deviation)
            target_terms[group, 0] = room / low
            target_terms[group, 1] = fits / low
            target_terms[group, 2] = (room + fits * (high - low)) / high
            target_terms[group, 3] = fits / high
        finished = True
        for query in range(len(query_lengths)):
            if unsettled[query] == 0:
                continue
            finished = False
            room, fits = _room_and_fits(query_lengths[query], mean, deviation)
            shared = covariance * fits
            for group in range(len(shortest)):
                at_shortest = room * target_terms[group, 0] + shared * target_terms[group, 1]
                at_longest = room * target_terms[group, 2] + shared * target_terms[group, 3]
                if rate * min(at_shortest, at_longest) <= evalue and score < cutoffs[query, group]:
                    cutoffs[query, group] = score
                    unsettled[query] -= 1
        if finished:
            return
