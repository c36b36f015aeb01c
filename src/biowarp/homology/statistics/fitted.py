"""E-values from each query's own scores against a sample of the targets.

By chance, a target of length n holds exp(-z) alignments that score S, where z is S in the units of
the query's Gumbel law at that length. Then

    E = exp(-z) D / w

D counts the targets. One that is longer than the longest shuffle counts as several of that length,
so the law is never extrapolated. The weights w have a mean of at most 1 over the targets, which
keeps the expected number of chance hits at E (Genovese, Roeder and Wasserman 2006). They are all 1,
unless part of the weight is set aside for targets of about the query's length.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, Int32s, Int64s, Integers
from biowarp.compute.jit import kernel
from biowarp.homology.statistics.regression import fit_laws, locations_and_scales
from biowarp.homology.statistics.shuffles import SHUFFLE_COUNT
from biowarp.homology.statistics.significance import as_cutoffs, class_ends, with_margin

SAMPLE_SIZE = 8000

_SIMILAR_SHARE = 2 / 3  # so no E-value is more than tripled
_SIMILAR_WIDTH = 0.15  # likeness falls by a factor of e over this difference in log length
_LEAST_MEAN_LIKENESS = 0.02  # the sample says little about lengths that are rarer

_LOWEST_Z = -500.0  # keeps E finite
_BY_QUERY = ("laws", "query_lengths", "peak_weights")


@dataclass(frozen=True, eq=False)
class FittedLaws:
    """The laws of chance scores for some queries.

    E is in proportion to `database_residues`, counted in the letters that were scored. For a query
    that is searched as several strands or frames, multiply it by their number.
    """

    laws: Floats  # a row for each query, over the log of length / longest
    query_lengths: Int64s
    even_share: float  # the least weight
    peak_weights: Floats  # what a target of just the query's length gets on top of that
    shortest: int
    longest: int
    targets_per_residue: float

    @property
    def decay(self) -> float:
        """A typical lambda."""
        return float(np.median(self.laws[:, 2] ** -0.5)) if len(self.laws) else 0.0

    def of_queries(self, rows: slice) -> "FittedLaws":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_QUERY})

    def followed_by(self, *others: "FittedLaws") -> "FittedLaws":
        """They must have been fitted to one sample."""
        parts = {name: [getattr(each, name) for each in (self, *others)] for name in _BY_QUERY}
        joined: dict[str, Any] = {name: np.concatenate(arrays) for name, arrays in parts.items()}
        return replace(self, **joined)

    def evalues(
        self, scores: Int32s, queries: Integers, target_lengths: Int64s, database_residues: int
    ) -> Floats:
        """The E-value of each score; `queries` has its row of the fit. High scores give 0."""
        z = self._z(scores, queries, target_lengths).clip(min=_LOWEST_Z)
        targets = database_residues * self.targets_per_residue
        return np.asarray(targets / self._weights(queries, target_lengths) * np.exp(-z))

    def bit_scores(self, scores: Int32s, queries: Integers, target_lengths: Int64s) -> Floats:
        """As in BLAST, a pair of lengths m and n holds m n / 2^bits such alignments by chance."""
        lengths = np.clip(target_lengths, self.shortest, self.longest)
        area = _log(self.query_lengths[queries]) + _log(lengths)
        return (self._z(scores, queries, target_lengths) + area) / math.log(2)

    def lowest_passing_scores(
        self, length_edges: Int64s, database_residues: int, evalue: float
    ) -> Int32s:
        """As `Statistics.lowest_passing_scores`, for the fitted queries.

        The z that passes is least where the weight is greatest. For a given z, the score is a
        rising line in the log length, plus a multiple of the scale, which never falls either.
        """
        shortest, longest = class_ends(length_edges)
        queries = np.arange(len(self.laws))[:, None]
        likest = np.clip(self.query_lengths[queries], shortest, longest)
        targets = database_residues * self.targets_per_residue
        z = np.log(targets / self._weights(queries, likest)) - math.log(with_margin(evalue))
        z = z.clip(min=_LOWEST_Z)
        locations, scales = self._law_at(queries, shortest)
        _, largest_scales = self._law_at(queries, longest)
        # The location lies less than one scale below the rising line.
        thresholds = locations + z * scales + np.minimum(z - 1, 0) * (largest_scales - scales)
        return as_cutoffs(np.where(z > _LOWEST_Z, thresholds, 1))

    def _z(self, scores: Int32s, queries: Integers, target_lengths: Int64s) -> Floats:
        locations, scales = self._law_at(queries, target_lengths)
        return (scores - locations) / scales

    def _law_at(self, queries: Integers, target_lengths: Int64s) -> tuple[Floats, Floats]:
        lengths = np.clip(target_lengths, self.shortest, self.longest)
        return locations_and_scales(self.laws[queries], _log(lengths) - _log(self.longest))

    def _weights(self, queries: Integers, target_lengths: Int64s) -> Floats:
        distances = np.abs(_log(target_lengths) - _log(self.query_lengths[queries]))
        return self.even_share + self.peak_weights[queries] * np.exp(-distances / _SIMILAR_WIDTH)


def fit(
    scores: Int32s, sample_lengths: Int64s, query_lengths: Int64s, *, whole_proteins: bool
) -> FittedLaws:
    """From the exact scores[query, sequence] against all of a `padded_sample`.

    Give `whole_proteins` if neither side is DNA or translated from it. Homologues then tend to be
    of similar length, and such targets are favoured.
    """
    targets = len(sample_lengths) - SHUFFLE_COUNT
    if targets < 1 or scores.shape != (len(query_lengths), len(sample_lengths)):
        raise ValueError("each query needs a score for each sequence of a padded sample")
    longest = int(sample_lengths[targets:].max())
    log_lengths = _log(sample_lengths)
    laws = np.empty((len(scores), 4))
    fit_laws(np.require(scores, np.int32, ["C", "W"]), log_lengths - _log(longest), targets, laws)

    counted_lengths = np.maximum(sample_lengths[:targets], longest)
    counted = int(counted_lengths.sum())
    likeness = np.ones(len(scores), np.float32)  # rounds off how CPUs differ in the last bits
    if whole_proteins:
        shares = counted_lengths / counted
        _mean_likeness(_log(query_lengths), log_lengths[:targets], shares, likeness)
    similar_share = _SIMILAR_SHARE if whole_proteins else 0.0
    return FittedLaws(
        laws=laws,
        query_lengths=np.asarray(query_lengths, np.int64),
        even_share=1 - similar_share,
        peak_weights=similar_share / likeness.astype(np.float64).clip(min=_LEAST_MEAN_LIKENESS),
        shortest=int(sample_lengths.min()),
        longest=longest,
        targets_per_residue=counted / longest / int(sample_lengths[:targets].sum()),
    )


def _log(lengths: Int64s | int) -> Floats:
    """Rounded, so that it is the same on every processor."""
    return np.asarray(np.rint(np.log(lengths) * 4096) / 4096)


@kernel
def _mean_likeness(
    query_logs: Floats, target_logs: Floats, shares: Floats, likeness: NDArray[np.float32]
) -> None:
    for query in range(len(query_logs)):
        total = 0.0
        for target in range(len(target_logs)):
            distance = abs(target_logs[target] - query_logs[query])
            total += shares[target] * math.exp(-distance / _SIMILAR_WIDTH)
        likeness[query] = total
