"""Groups, and sets of them, as points whose noise is known."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.binning import integers
from biowarp.binning.composition import SCATTER, STANDARD_SPAN
from biowarp.binning.layout import COMPOSITION_SIZE, DEPTH_UNIT, NAT, PROFILE_SIZE
from biowarp.binning.machine import Machine
from biowarp.compute.arrays import Int16s, Int32s, Int64s, Integers

# The variance of a log depth falls with the bases read and with the span, that of a sample's share
# with the bases read.
_DEPTH_NOISE_BASES = 225
_DEPTH_NOISE_SPAN = 5
_SHARE_NOISE_BASES = 375

# However long a stretch of genome is, it differs from the rest by about this much.
_REGIONAL_NOISE = np.array([SCATTER * 3 // 100, (NAT * 5 // 100) ** 2, (NAT * 3 // 100) ** 2])


class Nearest(NamedTuple):
    best: Int64s
    second: Int64s
    margin: Int64s
    """In NATs, like the next."""
    depth_cost: Int64s


@dataclass(frozen=True)
class Points:
    """`layout` describes the rows."""

    rows: Int16s
    spans: Int64s
    bases: Int64s
    depth_column: int = COMPOSITION_SIZE

    @classmethod
    def of(cls, compositions: Int16s, spans: Int64s, depths: Int64s, bases: Int64s) -> "Points":
        """`bases` has a column for each sample."""
        total = np.maximum(bases.sum(axis=1), 1)
        parts: list[Integers] = [compositions, log_depth(depths)[:, None]]
        if bases.shape[1] > 1:
            parts.append(integers.root(bases * (2 * NAT) ** 2 // total[:, None]))
        return cls(np.hstack(parts, dtype=np.int16, casting="unsafe"), spans, total)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Points":
        return Points(self.rows[chosen], self.spans[chosen], self.bases[chosen], self.depth_column)

    @property
    def compositions(self) -> Int16s:
        return self.rows[:, : self.depth_column]

    @property
    def log_depths(self) -> Int64s:
        return self.rows[:, self.depth_column].astype(np.int64)

    @property
    def shares(self) -> Int16s:
        return self.rows[:, self.depth_column + 1 :]

    def noise(self, *, regional: bool = False) -> Int64s:
        """Three columns: of the composition, the depth and all shares."""
        noise = np.stack(
            [
                SCATTER * STANDARD_SPAN // self.spans,
                NAT**2 * _DEPTH_NOISE_BASES // self.bases
                + NAT**2 * _DEPTH_NOISE_SPAN // self.spans,
                NAT**2 * _SHARE_NOISE_BASES // self.bases,
            ],
            axis=1,
        )
        noise += _REGIONAL_NOISE if regional else 1
        # So that the misfit of many shares stays as small as that of two.
        noise[:, 2] = noise[:, 2] * (self.shares.shape[1] + 2) // 4 + 1
        return noise

    def pooled(self, machine: Machine, labels: Int64s) -> "Points":
        """The mean of each label's points, weighted by span. No label may be unused."""
        count, width = int(labels.max()) + 1, self.rows.shape[1]
        sums = machine.zeros(count * width, np.int64)
        rows, weights, targets = (
            machine.put(self.rows),
            machine.put(self.spans),
            machine.put(labels),
        )
        machine.run("pool_points", len(self), rows, width, weights, targets, sums, cost=4 * width)
        spans = integers.sums_by(labels, self.spans, count)
        means = machine.get(sums).reshape(count, width)
        means += spans[:, None] // 2
        means //= spans[:, None]
        bases = integers.sums_by(labels, self.bases, count)
        return Points(means.astype(np.int16), spans, bases, self.depth_column)

    def nearest(self, machine: Machine, centres: "Points", *, exact_centres: bool) -> Nearest:
        """By footrule if the points are ranks. Inexact centres draw outliers to small ones."""
        noise, centre_noise = self.noise(regional=True), centres.noise() * (not exact_centres)
        footrule = self.depth_column == PROFILE_SIZE
        if footrule:
            noise[:, 0] = 1  # only the ratios of distances count
        found = machine.zeros(4 * len(self), np.int32)
        inputs: list[Integers] = [self.rows, noise, centres.rows, centre_noise]
        arrays = map(machine.put, inputs)
        sizes = len(centres), self.rows.shape[1], int(footrule)
        machine.run("find_nearest", len(self), *arrays, *sizes, found, cost=30 * len(centres))
        return Nearest(*machine.get(found).reshape(-1, 4).T.astype(np.int64))

    def with_frequencies(self, profiles: Int32s) -> "Points":
        """The same points, with q-mer frequencies in place of their compositions."""
        rows = np.empty((len(self), PROFILE_SIZE + 1 + self.shares.shape[1]), np.int16)
        rows[:, PROFILE_SIZE:] = self.rows[:, self.depth_column :]
        totals = profiles.sum(axis=1, dtype=np.int64) + 1
        for column in range(PROFILE_SIZE):
            rows[:, column] = (profiles[:, column].astype(np.int64) << 15) // totals
        return Points(rows, self.spans, self.bases, PROFILE_SIZE)

    def ranked(self, machine: Machine) -> "Points":
        """Of points that hold frequencies."""
        rows, ranks = machine.put(self.rows), machine.put(self.rows.copy())
        machine.run("rank_profiles", self.rows.size, rows, self.rows.shape[1], ranks, cost=25)
        return Points(
            machine.get(ranks).reshape(len(self), -1), self.spans, self.bases, PROFILE_SIZE
        )


def log_depth(depths: Int64s) -> Int64s:
    """Seeds that occur once are not seen, which adds about 1.5 to low depths."""
    return integers.log(depths - DEPTH_UNIT * 3 // 2) - integers.log(np.array(DEPTH_UNIT))


def squared_distances(ones: Int16s, others: Int16s) -> Int64s:
    """Row by row."""
    apart = ones.astype(np.int32) - others
    distances: Int64s = np.einsum("ij,ij->i", apart, apart, dtype=np.int64)
    return distances


def depth_misfits(points: Points, first: Int64s, second: Int64s, noise: Int64s) -> Int64s:
    """For pairs of points, the squares of standard deviations that they lie apart."""
    depths, shares = points.log_depths, points.shares
    misfits: Int64s = (depths[first] - depths[second]) ** 2 // (noise[first, 1] + noise[second, 1])
    if shares.shape[1]:
        squares = sum((share[first] - share[second]) ** 2 for share in shares.T.astype(np.int64))
        misfits += squares // (noise[first, 2] + noise[second, 2])
    return misfits
