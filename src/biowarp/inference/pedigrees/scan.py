"""Analyse a block of markers in all families, as few batches as there are shapes and loci."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int64s
from biowarp.inference.pedigrees import mendel
from biowarp.inference.pedigrees.families import Shape
from biowarp.inference.pedigrees.frequencies import AlleleFrequencies
from biowarp.inference.pedigrees.genotypes import GenotypeTable, Part, table_of
from biowarp.inference.pedigrees.locus import Locus, call_label, genotype_label
from biowarp.inference.pedigrees.markers import IS_PARTIAL, NO_CALL, Marker, MarkerBlock
from biowarp.inference.pedigrees.people import MALE, People
from biowarp.inference.pedigrees.records import Inconsistency
from biowarp.inference.pedigrees.settings import Settings
from biowarp.inference.pedigrees.solver import Batch, Posteriors, Solver


@dataclass(frozen=True, eq=False)
class Findings:
    genotypes: GenotypeTable
    inconsistencies: list[Inconsistency]


@dataclass(frozen=True, eq=False)
class _Origin:
    """Where each case of a batch comes from."""

    markers: Int64s
    persons: Int64s
    """By case and member."""


@dataclass(frozen=True, eq=False)
class Scan:
    people: People
    families: dict[Shape, Int64s]
    settings: Settings
    frequencies: AlleleFrequencies
    solver: Solver
    wants_genotypes: bool

    def findings(self, block: MarkerBlock, is_x: Flags) -> Findings:
        parts: list[Part] = []
        suspects: list[tuple[int, int, Inconsistency]] = []
        kinds = np.array([len(alleles) for alleles in block.alleles], np.int64) * 2 + is_x
        for kind in np.unique(kinds).tolist():
            locus = Locus(kind // 2, bool(kind % 2), self.settings.mutation_rate)
            places = np.flatnonzero(kinds == kind)
            alike = block.taken(places)
            frequencies = self.frequencies.of(alike, is_x=locus.is_x)
            for shape, members in self.families.items():
                calls = alike.calls[:, members.ravel()].reshape(-1, len(shape))
                batch = Batch(shape, locus, calls, self.settings.error_rate)
                is_sound = self.solver.is_mendelian(batch)
                if len(cases := np.flatnonzero(~is_sound)):
                    broken, origin = _chosen(batch, cases, members, places, frequencies)
                    posteriors, found = mendel.explain(self.solver, broken, origin.persons)
                    for each in found:
                        suspects += self._described(each, broken, origin, block)
                    if self.wants_genotypes:
                        parts += self._parts(broken, origin, posteriors, inconsistent=True)
                if not self.wants_genotypes:
                    continue
                if len(cases := np.flatnonzero(is_sound & _any_member(self._gaps(batch, members)))):
                    sound, origin = _chosen(batch, cases, members, places, frequencies)
                    untyped = np.flatnonzero(self._gaps(sound, origin.persons).any(axis=0))
                    posteriors = self.solver.posteriors(sound, untyped.tolist())
                    parts += self._parts(sound, origin, posteriors, inconsistent=False)
        suspects.sort(key=lambda suspect: suspect[:2])
        return Findings(table_of(parts, block, is_x, self.people), [row for *_, row in suspects])

    def _gaps(self, batch: Batch, persons: Int64s) -> Flags:
        """By case and member: whether to report the genotype. `persons` repeats over the cases."""
        gaps: Flags = IS_PARTIAL.take(batch.calls)
        if batch.locus.is_x:
            gaps &= (batch.calls == NO_CALL) | (np.array(batch.shape.sexes) != MALE)
        if persons.max() >= len(self.people.names):
            gaps &= np.tile(persons < len(self.people.names), (len(batch) // len(persons), 1))
        return gaps

    def _parts(
        self, batch: Batch, origin: _Origin, posteriors: Posteriors, *, inconsistent: bool
    ) -> Iterator[Part]:
        gaps = self._gaps(batch, origin.persons)
        for member, probabilities in posteriors.by_member.items():
            cases = np.flatnonzero(gaps[:, member])
            flags = np.full(len(cases), inconsistent)
            yield Part(
                origin.markers[cases], origin.persons[cases, member], flags, probabilities[cases]
            )

    def _described(
        self, suspects: mendel.Suspects, batch: Batch, origin: _Origin, block: MarkerBlock
    ) -> Iterator[tuple[int, int, Inconsistency]]:
        """Each after its marker's and person's numbers."""
        families, names = self.people.families, self.people.names
        ploidy = batch.locus.ploidy(batch.shape.sexes[suspects.member])
        genotypes, persons = ploidy.genotypes, origin.persons[suspects.cases]
        rivals: dict[int, list[int]] = {}
        for row, rival in zip(
            np.nonzero(suspects.tied)[0].tolist(), persons[suspects.tied].tolist(), strict=True
        ):
            rivals.setdefault(row, []).append(rival)
        columns = (
            origin.markers[suspects.cases],
            persons[:, suspects.member],
            batch.calls[suspects.cases, suspects.member],
            suspects.probabilities,
            suspects.true_states,
            suspects.true_probabilities,
            suspects.mutation_probabilities,
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for row, (at, person, call, wrong, state, true, mutation) in enumerate(rows):
            marker: Marker = block.markers[at]
            described = Inconsistency(
                *marker,
                families[person],
                names[person],
                call_label(call, block.alleles[at], ploidy),
                wrong,
                genotype_label(genotypes[state], block.alleles[at]),
                true,
                mutation,
                tuple(names[rival] for rival in sorted(rivals.get(row, ()))),
            )
            yield at, person, described


def _chosen(
    batch: Batch, cases: Int64s, members: Int64s, places: Int64s, frequencies: Floats
) -> tuple[Batch, _Origin]:
    """Some cases of a batch that runs through all families at one marker after another."""
    markers, families = np.divmod(cases, len(members))
    chosen = Batch(
        batch.shape, batch.locus, batch.calls[cases], batch.error_rate, frequencies[markers]
    )
    return chosen, _Origin(places[markers], members[families])


def _any_member(flags: Flags) -> Flags:
    """Faster than any(axis=1), which is slow on short rows."""
    found = flags[:, 0].copy()
    for column in flags.T[1:]:
        found |= column
    return found
