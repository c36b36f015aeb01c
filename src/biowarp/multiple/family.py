"""What every method of alignment takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s, Int64s, Integers, offsets_of
from biowarp.multiple.tree import Tree, upgma


@dataclass(frozen=True, eq=False)
class Family:
    """Sequences without gaps; none is empty. A residue's number is its place in `residues`."""

    residues: Bytes  # alphabet codes, end to end; nucleotides may have T or U
    offsets: Int64s  # sequence i is residues[offsets[i] : offsets[i + 1]]
    nucleotide: bool

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Int32s:
        """The sequence of each residue."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def pair_cells(self) -> int:
        """The cells of all pairwise matrices: the measure of the accurate method's work."""
        return (len(self.residues) ** 2 - int((self.lengths**2).sum())) // 2

    def residues_of(self, members: Integers) -> Int64s:
        """The numbers of these sequences' residues, end to end."""
        lengths = self.lengths[members]
        shifts = self.offsets[members] - offsets_of(lengths)[:-1]
        return np.repeat(shifts, lengths) + np.arange(lengths.sum())

    def subset(self, members: Integers) -> "Family":
        residues = self.residues[self.residues_of(members)]
        return Family(residues, offsets_of(self.lengths[members]), self.nucleotide)


class Generation(NamedTuple):
    """One point of the annealing curve. Generation 0 is the starting population."""

    best: int  # the highest objective so far
    mean: float
    temperature: float


@dataclass(frozen=True, eq=False)
class Aligned:
    columns: Int32s
    """Each residue's column. They rise strictly within a sequence, and no column is empty."""
    confidence: Floats
    """For each column, from 0 to 1."""
    tree: Tree
    curve: Sequence[Generation] = field(default=())
    """Empty if nothing was annealed."""

    @property
    def width(self) -> int:
        return len(self.confidence)


def lone_sequence(family: Family) -> Aligned:
    length = len(family.residues)
    return Aligned(np.arange(length, dtype=np.int32), np.zeros(length), upgma(np.zeros((1, 1))))
