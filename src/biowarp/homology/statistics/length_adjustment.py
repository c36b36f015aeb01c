"""E-values as blastn gives them, with a length adjustment (Altschul and Gish 1996).

The adjustment l is the length of the best alignment that chance gives a query of length m in a
database of N residues. No such alignment starts in the last l residues of a sequence:

    E = K exp(-lambda S) (m - l) N (n - l) / n

blastn takes the last factor for a target of average length. Here n is the target's own length, so
that E does not depend on the number of targets. As in blastn, the second strand is not counted.
"""

import math
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.homology.statistics.significance import Statistics, as_cutoffs, class_ends, with_margin

# Of a target hardly longer than the adjustment, this share still counts.
_LEAST_TARGET_SHARE = 0.1
_ADJUSTMENT_BITS = 14


@dataclass(frozen=True)
class AdjustedStatistics(Statistics):
    length_per_nat: float  # alpha / lambda
    length_intercept: float  # beta
    step: int  # scores are rounded down to a multiple of this for E, though not for bits

    def evalues(
        self,
        scores: Int32s,
        query_lengths: Int64s,
        target_lengths: Int64s,
        database_residues: int,
    ) -> Floats:
        if not len(scores) == len(query_lengths) == len(target_lengths):
            raise ValueError("each score needs one query length and one target length")
        rounded = np.asarray(scores, np.int64) // self.step * self.step
        at_zero = self._evalues_at_zero(query_lengths, target_lengths, database_residues)
        return np.asarray(at_zero * np.exp(-self.decay * rounded))

    def lowest_passing_scores(
        self, query_lengths: Int64s, length_edges: Int64s, database_residues: int, evalue: float
    ) -> Int32s:
        shortest, _ = class_ends(length_edges)  # E never falls as the target grows
        at_zero = self._evalues_at_zero(
            np.asarray(query_lengths)[:, None], shortest, database_residues
        )
        thresholds = (np.log(at_zero) - math.log(with_margin(evalue))) / self.decay
        return as_cutoffs(np.ceil(thresholds / self.step) * self.step)

    def _evalues_at_zero(
        self, query_lengths: Int64s, target_lengths: Int64s, database_residues: int
    ) -> Floats:
        lengths, kinds = np.unique(query_lengths, return_inverse=True)
        by_length = self._adjustments(lengths.astype(np.float64), float(database_residues))
        adjustments = by_length[kinds].reshape(np.shape(query_lengths))
        shares = np.maximum(1 - adjustments / target_lengths, _LEAST_TARGET_SHARE)
        return np.asarray(self.k * database_residues * (query_lengths - adjustments) * shares)

    def _adjustments(self, query_lengths: Floats, residues: float) -> Floats:
        """The largest whole l, or 0, that is at most the length of the best chance alignment.

        That length falls as l grows, so l is found bit by bit. As in BLAST+, l always leaves a
        search space of max(m, N) / K.
        """
        adjustments = np.zeros(len(query_lengths))
        least_space = np.maximum(query_lengths, residues)
        for bit in (1 << shift for shift in reversed(range(_ADJUSTMENT_BITS))):
            tried = adjustments + bit
            space = self.k * (query_lengths - tried).clip(min=0) * (residues - tried)
            longest = self.length_per_nat * np.log(space.clip(min=1)) + self.length_intercept
            adjustments += bit * ((space > least_space) & (tried <= longest))
        return adjustments
