"""Families with reference alignments, and the pairs of sequences that are learned from them."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, Int64s, Integers, Singles, offsets_of
from biowarp.multiple.family import Family

LEAST_CORE = 5
SIMULATED = "simulated"
_MOST_SEQUENCES = 300
_EASY_IDENTITY = {False: 0.2, True: 0.5}  # above it, by nucleotide, pairs are drawn ever less often
_IDENTITY_DECAY = 8


@dataclass(frozen=True)
class Reference:
    name: str
    group: str
    """Related families share one, and are left out together."""
    family: Family
    columns: Int64s
    """Of each residue in the reference; -1 in sequences that it lacks."""
    core: NDArray[np.bool_]
    """Whether the reference vouches for the residue's column."""

    def subset(self, members: Integers) -> "Reference":
        kept = self.family.residues_of(members)
        family = self.family.subset(members)
        return Reference(self.name, self.group, family, self.columns[kept], self.core[kept])

    def labelled(self) -> NDArray[np.bool_]:
        """The sequences with a core."""
        return np.bincount(self.family.owners, self.core) >= LEAST_CORE

    def rows(self, sequence: int) -> slice:
        return slice(*self.family.offsets[sequence : sequence + 2])

    def sample(self, size: int, random: np.random.Generator) -> "Reference":
        """Half of it, or more, comes from the labelled sequences."""
        labelled = self.labelled()
        known, others = (random.permutation(np.flatnonzero(each)) for each in (labelled, ~labelled))
        half = max(size // 2, 3)
        return self.subset(np.concatenate([known[:half], others, known[half:]])[:size])


class Lesson(NamedTuple):
    """The pairs of one family, with the odds of drawing each."""

    reference: Reference
    odds: Floats
    features: Callable[[int, int], Singles]  # of the first sequence, when it meets the second


def read_references(data: Path, nucleotide: bool) -> Iterator[Reference]:
    """`data` holds families.tsv, and in/ and ref/, where upper case marks the core."""
    with (data / "families.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if (row["set"] == "rna") == nucleotide and int(row["sequences"]) <= _MOST_SEQUENCES:
                plain, aligned = (
                    _rows(data / kind / f"{row['name']}.fa") for kind in ("in", "ref")
                )
                yield _reference(row["name"], row["group"], plain, aligned, nucleotide)


def odds_of_pairs(reference: Reference) -> Floats:
    """Close pairs are aligned rightly by any model, and teach little."""
    family, core = reference.family, reference.core
    letters = np.zeros((len(family), reference.columns.max() + 1), np.uint8)
    letters[family.owners[core], reference.columns[core]] = family.residues[core] + 1
    held = letters > 0
    shared = held.astype(np.float64) @ held.T
    identity = np.array([((letters == row) & held).sum(axis=1) for row in letters]) / (shared + 1)
    odds = np.exp(-_IDENTITY_DECAY * np.maximum(identity - _EASY_IDENTITY[family.nucleotide], 0))
    np.fill_diagonal(odds, 0)
    return np.where(shared >= LEAST_CORE, odds, 0)


def _rows(path: Path) -> dict[bytes, bytes]:
    records = (record.partition(b"\n") for record in (b"\n" + path.read_bytes()).split(b"\n>")[1:])
    return {header.split()[0]: b"".join(lines.split()) for header, _, lines in records}


def _reference(
    name: str, group: str, plain: dict[bytes, bytes], aligned: dict[bytes, bytes], nucleotide: bool
) -> Reference:
    residues = np.frombuffer(b"".join(plain.values()).upper(), np.uint8) - np.uint8(ord("A"))
    offsets = offsets_of(np.array([*map(len, plain.values())]))
    columns, core = np.full(len(residues), -1), np.zeros(len(residues), bool)
    for key, start, stop in zip(plain, offsets, offsets[1:], strict=False):
        if key in aligned:
            row = np.frombuffer(aligned[key], np.uint8)
            columns[start:stop] = np.flatnonzero(row >= ord("A"))
            core[start:stop] = row[columns[start:stop]] <= ord("Z")
    return Reference(name, group, Family(residues, offsets, nucleotide), columns, core)
