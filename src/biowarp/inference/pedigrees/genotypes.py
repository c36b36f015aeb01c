"""The posteriors of a block's missing calls, in arrays, ordered by marker and person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int8s, Int64s, offsets_of
from biowarp.inference.pedigrees.locus import Locus, genotype_label
from biowarp.inference.pedigrees.markers import Marker, MarkerBlock
from biowarp.inference.pedigrees.people import SEX_NAMES, People
from biowarp.inference.pedigrees.records import GenotypePosterior


class Part(NamedTuple):
    """Rows that have the same number of genotypes."""

    markers: Int64s
    persons: Int64s
    inconsistent: Flags
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class GenotypeTable:
    """A row is a person at a marker. It has an entry for each genotype."""

    people: People
    markers: Sequence[Marker]
    marker_of_row: Int64s
    person_of_row: Int64s
    inconsistent: Flags
    row_starts: Int64s
    labels: list[str]
    label_of_entry: Int64s
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.marker_of_row)

    def __iter__(self) -> Iterator[GenotypePosterior]:
        return map(self.row, range(len(self)))

    def row(self, row: int) -> GenotypePosterior:
        person, entries = self.person_of_row[row], slice(*self.row_starts[row : row + 2])
        labels = (self.labels[label] for label in self.label_of_entry[entries].tolist())
        return GenotypePosterior(
            *self.markers[int(self.marker_of_row[row])],
            self.people.families[person],
            self.people.names[person],
            bool(self.inconsistent[row]),
            dict(zip(labels, self.probabilities[entries].tolist(), strict=True)),
        )

    @cached_property
    def places_by_name(self) -> dict[str, list[int]]:
        """Where each name is among the markers. Files do repeat names."""
        places: dict[str, list[int]] = {}
        for place, marker in enumerate(self.markers):
            places.setdefault(marker.name, []).append(place)
        return places

    @property
    def row_of_entry(self) -> Int64s:
        return np.repeat(np.arange(len(self)), np.diff(self.row_starts))

    @property
    def ends_row(self) -> Flags:
        """By entry."""
        flags = np.zeros(len(self.probabilities), bool)
        flags[self.row_starts[1:] - 1] = True
        return flags


def table_of(parts: list[Part], block: MarkerBlock, is_x: Flags, people: People) -> GenotypeTable:
    nothing = np.empty(0, np.int64)
    parts = parts or [Part(nothing, nothing, np.empty(0, bool), np.empty((0, 0)))]
    markers = np.concatenate([part.markers for part in parts])
    persons = np.concatenate([part.persons for part in parts])
    sizes = np.repeat(
        [part.probabilities.shape[1] for part in parts], [len(part.markers) for part in parts]
    )
    order = np.argsort(markers * len(people) + persons, kind="stable")
    sources = offsets_of(sizes)[order]
    markers, persons, sizes = markers[order], persons[order], sizes[order]
    starts = offsets_of(sizes)
    states = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    probabilities = np.concatenate([part.probabilities.ravel() for part in parts])
    used, marker_of_row = _distinct(markers, len(block))
    labels, first_labels = _labels(
        [(block.alleles[at], bool(is_x[at])) for at in used], marker_of_row, people.sexes[persons]
    )
    return GenotypeTable(
        people,
        [block.markers[at] for at in used],
        marker_of_row,
        persons,
        np.concatenate([part.inconsistent for part in parts])[order],
        starts,
        labels,
        np.repeat(first_labels, sizes) + states,
        probabilities[np.repeat(sources, sizes) + states],
    )


def _distinct(values: Int64s, limit: int) -> tuple[list[int], Int64s]:
    """As np.unique with its inverse, but without sorting."""
    is_used = np.zeros(limit, bool)
    is_used[values] = True
    return np.flatnonzero(is_used).tolist(), (np.cumsum(is_used) - 1)[values]


def _labels(
    loci: list[tuple[tuple[str, ...], bool]], marker_of_row: Int64s, sexes: Int8s
) -> tuple[list[str], Int64s]:
    """The genotypes' names, and where each row's start. Most markers share them with others."""
    numbers = {locus: number for number, locus in enumerate(dict.fromkeys(loci))}
    distinct = list(numbers)
    kind_of_row = np.array([numbers[locus] for locus in loci], np.int64)[marker_of_row]
    kinds, kind_of_row = _distinct(
        kind_of_row * len(SEX_NAMES) + sexes, len(distinct) * len(SEX_NAMES)
    )
    labels: list[str] = []
    starts = []
    for kind in kinds:
        number, sex = divmod(kind, len(SEX_NAMES))
        alleles, is_x = distinct[number]
        starts.append(len(labels))
        genotypes = Locus(len(alleles), is_x).ploidy(sex).genotypes
        labels += [genotype_label(genotype, alleles) for genotype in genotypes]
    return labels, np.array(starts, np.int64)[kind_of_row]
