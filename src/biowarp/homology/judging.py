"""The statistics of one batch of queries, whichever kind they are of."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.errors import BiowarpWarning
from biowarp.homology.scanning import Cutoffs
from biowarp.homology.statistics import Statistics, statistics_for
from biowarp.sequences.scoring import Scoring


class SearchSpace(NamedTuple):
    """All that significance depends on besides a pair. It is the same for every shard."""

    residues: int  # of the whole database, as one frame reads it
    evalue: float
    chance_share: float  # of unrelated pairs, how many reach that E-value


class Judge(Protocol):
    """A view is one frame of a query, by its number in the batch. Lengths are those of frames."""

    def cutoffs(self, views: slice, length_edges: Int64s) -> Cutoffs: ...

    def evalues(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats: ...

    def bit_scores(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats: ...


@dataclass(frozen=True)
class ByScheme:
    statistics: Statistics
    space: SearchSpace
    view_lengths: Int64s

    def cutoffs(self, views: slice, length_edges: Int64s) -> Cutoffs:
        scores = self.statistics.lowest_passing_scores(
            self.view_lengths[views], length_edges, self.space.residues, self.space.evalue
        )
        return Cutoffs(scores, self.space.chance_share, self.statistics.decay)

    def evalues(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats:
        lengths = self.view_lengths[views]
        return self.statistics.evalues(scores, lengths, target_lengths, self.space.residues)

    def bit_scores(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats:
        return self.statistics.bit_scores(scores)


class ByScore:
    """For a scheme without statistics, under which every positive score is a hit."""

    def cutoffs(self, views: slice, length_edges: Int64s) -> Cutoffs:
        return Cutoffs(np.ones((views.stop - views.start, len(length_edges) - 1), np.int32))

    def evalues(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats:
        return np.full(len(scores), np.nan)

    bit_scores = evalues


def statistics_with_notice(scoring: Scoring, *, fitted: bool) -> Statistics | None:
    statistics = statistics_for(scoring)
    scheme = f"{scoring.name} with gap costs {scoring.gap_open}/{scoring.gap_extend}"
    if statistics is None and fitted:
        warnings.warn(
            f"under {scheme}, chance scores grow with length and follow no Gumbel law, so fitted "
            "E-values may be far too low",
            BiowarpWarning,
            stacklevel=2,
        )
    elif statistics is None:
        warnings.warn(
            f"{scheme} has no valid statistics, since chance scores grow with length. Hits are "
            "ranked by score, the E-value cutoff does not apply, and E-values and bit scores "
            "are nan",
            BiowarpWarning,
            stacklevel=2,
        )
    elif statistics.estimated and not fitted:
        warnings.warn(
            f"BLAST+ has no statistics for {scheme}, so E-values and bit scores use parameters "
            f"estimated by simulation (lambda {statistics.decay:.4g}, K {statistics.k:.3g})",
            BiowarpWarning,
            stacklevel=2,
        )
    return statistics
