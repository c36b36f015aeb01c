"""From the best individual to an alignment that people read."""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of
from biowarp.compute.jit import kernel
from biowarp.multiple.family import Family


def packed(family: Family, columns: Int32s, support: Int64s) -> Int32s:
    """As narrow as it gets without parting a pair that has weight.

    Residues with support are held. A run of the others goes next to its held neighbours, so that
    it opens one gap at most, and none at a sequence's end.
    """
    residues, owners = np.arange(len(columns)), family.owners
    held = support > 0
    alone = np.add.reduceat(held, family.offsets[:-1]) == 0
    held[family.offsets[:-1][alone]] = True
    [kept] = np.nonzero(held)
    continues = owners[kept[1:]] == owners[kept[:-1]]
    before, after = kept[:-1][continues], kept[1:][continues]
    slack = columns[after] - columns[before] - (after - before)

    # A step from one column to the next can go if each sequence has a gap there to give up.
    width = int(columns.max()) + 1
    needed = np.zeros(width + 1, np.int64)
    tight = slack == 0
    needed += np.bincount(columns[before[tight]] + 1, minlength=width + 1)
    needed -= np.bincount(columns[after[tight]] + 1, minlength=width + 1)
    steps = np.ones(width, np.int64)
    unheld = np.bincount(columns[kept], minlength=width) == 0
    candidates = np.flatnonzero(np.cumsum(needed)[:width] == 0)
    candidates = candidates[np.argsort(~unheld[candidates], kind="stable")]
    gaps = np.column_stack([columns[before], columns[after], slack])[~tight]
    _drop_steps(candidates, gaps, steps)
    places = np.cumsum(steps)[columns]

    previous = np.maximum.accumulate(np.where(held, residues, -1))
    following = np.minimum.accumulate(np.where(held, residues, len(columns))[::-1])[::-1]
    nearer = (residues - previous <= following - residues) & (previous >= family.offsets[owners])
    anchors = np.where(nearer | (following >= family.offsets[owners + 1]), previous, following)
    places = places[anchors] + residues - anchors
    places -= places.min()
    numbers = np.cumsum(np.bincount(places) > 0, dtype=np.int32) - 1
    return np.asarray(numbers[places])


@kernel
def _drop_steps(candidates: Int64s, gaps: Int64s, steps: Int64s) -> None:
    """A gap is (the held column before, the one after, the columns that it can spare)."""
    for column in candidates:
        for gap in range(len(gaps)):
            if gaps[gap, 0] < column <= gaps[gap, 1] and gaps[gap, 2] == 0:
                break
        else:
            steps[column] = 0
            for gap in range(len(gaps)):
                gaps[gap, 2] -= gaps[gap, 0] < column <= gaps[gap, 1]


def confidence_of(family: Family, columns: Int32s, support: Int64s, certain: Floats) -> Floats:
    """Each column's weight as a share of what it would have if all its pairs were sure."""
    found = np.bincount(columns, support) / 2
    members = family.owners[np.argsort(columns, kind="stable")]
    possible = np.zeros(len(found))
    starts = offsets_of(np.bincount(columns))
    _sum_pairs(members, starts, np.ascontiguousarray(certain, np.float64), possible)
    return np.minimum(np.divide(found, possible, out=np.zeros(len(found)), where=possible > 0), 1)


@kernel
def _sum_pairs(members: Int32s, starts: Int64s, certain: Floats, sums: Floats) -> None:
    for column in range(len(sums)):
        total = 0.0
        for one in range(starts[column], starts[column + 1]):
            for other in range(starts[column], one):
                total += certain[members[one], members[other]]
        sums[column] = total
