"""Adding by pair posteriors: the most accurate way, for a few dozen sequences."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of
from biowarp.multiple.adding.chains import heaviest_chain
from biowarp.multiple.engine import Engine
from biowarp.multiple.evidence import build_library
from biowarp.multiple.family import Family
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS
from biowarp.multiple.tree import Tree

_REFINEMENTS = 2
_TRUST_IN_OLD_ROWS = 4


class Added(NamedTuple):
    old_columns: Int64s
    """Where each old column went."""
    columns: Int64s
    """Of the new residues; -1 for those that are aligned with nothing."""
    sureness: Floats


def add_by_library(family: Family, fixed: Int32s, width: int, engine: Engine) -> Added:
    """`fixed` is for the first sequences, which stand for an alignment of `width` columns."""
    library, certain, distances, tree = build_library(family, engine)
    starts, entries = library.starts, library.entries
    if engine.gpu:
        from biowarp.compute.cuda import download

        starts, entries = download(starts), download(entries)
    growing = _Growing(family, starts, entries, distances, fixed, width)
    old_count = int(family.offsets.searchsorted(len(fixed)))
    pairs, clades = _clades(tree, distances, old_count)

    singles = [[each] for clade in clades if len(clade) > 1 for each in clade]
    again = (singles + clades) * _REFINEMENTS if len(family) - old_count > 1 else []
    for members, others in [*pairs, *((each, None) for each in clades + again)]:
        engine.workers.submit(growing.align, members, others).result()
    return engine.workers.submit(growing.result, certain).result()


def _clades(
    tree: Tree, distances: Floats, old_count: int
) -> tuple[list[tuple[list[int], list[int]]], list[list[int]]]:
    """The tree's joins of new sequences alone, and the clades they end in, the closest first."""
    members = [[each] if each >= old_count else [] for each in range(len(distances))]
    pairs: list[tuple[list[int], list[int]]] = []
    clades: list[list[int]] = []
    for one, other in tree.joins.tolist():
        if members[one] and members[other]:
            pairs.append((members[one], members[other]))
            members.append(members[one] + members[other])
        else:
            clades += filter(None, [members[one], members[other]])
            members.append([])
    return pairs, sorted(clades, key=lambda clade: distances[clade, :old_count].min())


class _Growing:
    """The old alignment with the sequences added so far. The others have columns of their own."""

    def __init__(
        self,
        family: Family,
        starts: Int64s,
        entries: Int32s,
        distances: Floats,
        fixed: Int32s,
        width: int,
    ) -> None:
        self._family, self._starts, self._entries = family, starts, entries
        self._columns = np.arange(len(family.residues)) - family.offsets[family.owners]
        self._columns[: len(fixed)] = fixed
        self._old_columns, self._old_residues = np.arange(width), len(fixed)
        self._inside = np.arange(len(family.residues)) < len(fixed)
        # Where the old rows and the posteriors disagree, follow the closest relatives.
        apart = distances + 0.1
        self._trust = (16 / (apart * apart * apart)).astype(np.int64)
        self._trust[:, : family.offsets.searchsorted(len(fixed))] *= _TRUST_IN_OLD_ROWS

    def align(self, members: list[int], others: list[int] | None) -> None:
        """To the alignment of `others`, or else to the growing one, which they may be in."""
        residues, columns = self._family.residues_of(np.array(members)), self._columns
        own = np.unique(columns[residues], return_inverse=True)[1]
        if others is None:
            self._inside[residues] = False
            theirs = self._inside
        else:
            theirs = np.zeros_like(self._inside)
            theirs[self._family.residues_of(np.array(others))] = True
        which, partners, weights = self._entries_of(residues)
        kept = np.flatnonzero(theirs[partners])
        which, partners, owners = which[kept], partners[kept], self._family.owners
        weights = weights[kept] * self._trust[owners[residues[which]], owners[partners]]
        chain = heaviest_chain(own[which], columns[partners], weights)
        width = max(columns[theirs].max(), self._old_columns[-1] if others is None else 0) + 1
        own_places, their_places = _interleaved(*chain, own.max() + 1, width)
        columns[residues], columns[theirs] = own_places[own], their_places[columns[theirs]]
        if others is None:
            self._old_columns = their_places[self._old_columns]
            self._inside[residues] = True

    def result(self, certain: Floats) -> Added:
        columns, owners = self._columns, self._family.owners
        new = np.arange(self._old_residues, len(columns))
        used = np.bincount(columns, minlength=self._old_columns[-1] + 1) > 1
        used[self._old_columns] = True
        numbers = np.where(used, used.cumsum() - 1, -1)
        which, partners, weights = self._entries_of(new)
        agree = columns[partners] == columns[new][which]
        support = np.bincount(which[agree], weights[agree], len(new))
        present = np.zeros((len(certain), len(used)), np.int64)
        present[owners, columns] = 1
        possible = (certain * (1 - np.eye(len(certain)))).astype(np.int64) @ present
        sureness = np.minimum(support / np.maximum(possible[owners[new], columns[new]], 1), 1)
        return Added(numbers[self._old_columns], numbers[columns[new]], sureness)

    def _entries_of(self, residues: Int64s) -> tuple[Int64s, Int64s, Int64s]:
        """For each: the place of its residue in `residues`, its partner and its weight."""
        counts = self._starts[residues + 1] - self._starts[residues]
        which = np.repeat(np.arange(len(residues)), counts)
        shifts = self._starts[residues] - offsets_of(counts)[:-1]
        entries = self._entries[shifts[which] + np.arange(len(which))].astype(np.int64)
        return which, entries >> WEIGHT_BITS, entries & LARGEST_WEIGHT


def _interleaved(rows: Int64s, columns: Int64s, height: int, width: int) -> tuple[Int64s, Int64s]:
    """The joint column of each row and column. A row without a match stays by its neighbours."""
    behind = np.full(height, columns[0] - 1 if len(rows) else -1)
    behind[rows] = columns
    behind = np.maximum.accumulate(behind)
    inserted = np.ones(height, np.bool_)
    inserted[rows] = False
    column_places = np.arange(width) + behind[inserted].searchsorted(np.arange(width))
    return behind + inserted.cumsum(), column_places
