"""Which relatives speak for a sequence when it meets another.

A profile that held the other sequence, or its close relatives, would only repeat the first
alignment's errors. So each sequence brings the profile of its own side of the tree.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s, Int64s, Singles, offsets_of
from biowarp.multiple.family import Family
from biowarp.multiple.library import Library
from biowarp.multiple.model.features import ALL_VOTES, column_features
from biowarp.multiple.model.kinship import ordered_sum
from biowarp.multiple.pairs.steps import CLASSES, Steps
from biowarp.multiple.tree import Tree

LEVELS = 3
_LARGEST_PART = 0.75


class Views(NamedTuple):
    """Sequences as members of clades, end to end. Each has a view for each of its clades."""

    offsets: Int64s
    facing: Int64s  # as in Sites
    residues: Int64s  # the number of each row's residue
    counts: Int32s
    shares: Singles
    depths: Singles

    def features(self, rows: slice, own: Singles, classes: Bytes) -> Singles:
        evidence = self.residues[rows], self.counts[rows], self.shares[rows], self.depths[rows]
        return column_features(own, classes, *evidence)


def views_of(
    family: Family, classes: Bytes, library: Library, tree: Tree, weights: Floats, steps: Steps
) -> Views:
    count = len(family)
    facing = np.zeros((count, count), np.int64)
    together = ~np.eye(count, dtype=bool)
    parts, row_count = [], 0
    for clades in _ever_finer_clades(tree, weights):
        remaining = together & np.equal.outer(clades, clades)
        parted, together = together & ~remaining, remaining
        members = np.flatnonzero(parted.any(axis=1))
        if not len(members):
            break
        starts = row_count + offsets_of(family.lengths[members])
        facing[members] += parted[members] * starts[:-1, None]
        row_count = int(starts[-1])
        depths = ordered_sum(together * weights)
        residues = family.residues_of(members)
        if together.any():
            votes = together * weights * (ALL_VOTES / (depths + weights))[:, None]
            counts = steps.neighbours(library, classes, votes.astype(np.int32))[residues]
        else:
            counts = np.zeros((len(residues), CLASSES + 1), np.int32)
        by_row = (
            each.astype(np.float32)[family.owners[residues]]
            for each in (depths / (depths + weights), depths)
        )
        parts.append((family.lengths[members], residues, counts, *by_row))
    lengths, *arrays = map(np.concatenate, zip(*parts, strict=True))
    return Views(offsets_of(lengths), facing, *arrays)


def _ever_finer_clades(tree: Tree, weights: Floats) -> list[Int64s]:
    """Each level labels the sequences, and cuts every clade of the one before. The last has leaves.

    A level for each join would be exact, but each costs a pass over the library.
    """
    count, joins = tree.leaf_count, tree.joins.tolist()
    sizes = weights.tolist()
    for left, right in joins:
        sizes.append(sizes[left] + sizes[right])
    levels, clades = [], [len(sizes) - 1] * len(sizes)
    for _ in range(LEVELS):
        limits = [_LARGEST_PART * sizes[clade] for clade in clades]
        clades = list(range(len(sizes)))
        for node in range(len(sizes) - 1, count - 1, -1):
            if sizes[node] <= limits[node]:
                left, right = joins[node - count]
                clades[left] = clades[right] = clades[node]
        levels.append(np.array(clades[:count]))
    return [*levels, np.arange(count)]
