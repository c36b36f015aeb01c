"""Carrier and affection risks, from the phenotypes and a model of one disease locus."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from biowarp.compute.arrays import Floats, Int16s, Int64s
from biowarp.errors import BiowarpWarning
from biowarp.inference.pedigrees.families import Shape
from biowarp.inference.pedigrees.locus import Locus, Ploidy, call_likelihoods
from biowarp.inference.pedigrees.mendel import TIE, doubts_of
from biowarp.inference.pedigrees.people import PHENOTYPE_NAMES, SEX_NAMES, UNKNOWN, People
from biowarp.inference.pedigrees.records import CarrierRisk, ImpossibleFamily
from biowarp.inference.pedigrees.settings import Settings
from biowarp.inference.pedigrees.solver import VANISHING_RATE, Batch, Solver
from biowarp.wording import listed

_COLUMNS = {(0, 0): 0, (0,): 0, (0, 1): 1, (1, 1): 2, (1,): 3}
"""Noncarrier, carrier, homozygous and hemizygous; allele 1 causes the disease."""


@dataclass(frozen=True, eq=False)
class Risks:
    rows: list[CarrierRisk] = field(default_factory=list)
    """By model, then in the file's order."""
    impossible: list[ImpossibleFamily] = field(default_factory=list)


def is_x_linked(model: str) -> bool:
    return model.startswith("x-linked")


@dataclass(frozen=True, eq=False)
class RiskModel:
    model: str
    settings: Settings
    people: People
    calls: Int16s
    """By person, at the disease locus."""
    solver: Solver

    def assess(self, families: dict[Shape, Int64s]) -> Risks:
        locus = Locus(2, is_x_linked(self.model), self.settings.mutation_rate)
        frequency = self.settings.disease_frequency
        chances = np.full((len(self.people), 6), np.nan)
        impossible: list[tuple[int, ImpossibleFamily]] = []
        overruled: list[int] = []
        for shape, members in families.items():
            tables = [self._phenotype_chances(locus.ploidy(sex)) for sex in shape.sexes]
            phenotypes = self.people.phenotypes[members]
            batch = Batch(
                shape,
                locus,
                self.calls[members],
                self.settings.error_rate,
                np.tile([1 - frequency, frequency], (len(members), 1)),
                [table[column] for table, column in zip(tables, phenotypes.T, strict=True)],
            )
            posteriors = self.solver.posteriors(batch, range(len(shape)))
            for member, genotypes in posteriors.by_member.items():
                columns = [_COLUMNS[each] for each in locus.ploidy(shape.sexes[member]).genotypes]
                persons, known = members[:, member], phenotypes[:, member]
                chances[persons, :4] = genotypes @ np.eye(4)[columns]
                predicted = genotypes @ tables[member][-1]
                chances[persons, 4] = np.where(known == UNKNOWN, predicted, known - 1)
                chances[persons, 5] = posteriors.log10_likelihood
            overruled += members[doubts_of(batch, posteriors) > 0.5].tolist()
            if len(failed := np.flatnonzero(~np.isfinite(posteriors.log10_likelihood))):
                impossible += self._misfits(batch.taken(failed), members[failed])
        if overruled:
            self._warn_of_overruled(sorted(overruled))
        return Risks(list(self._rows(chances)), [family for _, family in sorted(impossible)])

    def _warn_of_overruled(self, persons: list[int]) -> None:
        """A compound heterozygote, for one, is explained away as a genotyping error."""
        names = [f"{self.people.names[at]} of family {self.people.families[at]}" for at in persons]
        warnings.warn(
            f"the risks under the {self.model} model take the disease allele's call to be wrong "
            f"for {listed(names)}; check the call, and that no other variant causes the disease",
            BiowarpWarning,
            stacklevel=2,
        )

    def _phenotype_chances(self, ploidy: Ploidy) -> Floats:
        """By phenotype (unknown, unaffected, affected) and genotype."""
        is_at_risk = any if self.model.endswith("dominant") else all
        affected = np.array(
            [
                self.settings.penetrance if is_at_risk(genotype) else self.settings.phenocopy_rate
                for genotype in ploidy.genotypes
            ]
        )
        return np.stack([np.ones_like(affected), 1 - affected, affected])

    def _misfits(self, batch: Batch, members: Int64s) -> Iterator[tuple[int, ImpossibleFamily]]:
        """Those whose phenotype or call is likeliest to be wrong, if any may be."""
        lenient = replace(
            batch,
            error_rate=batch.error_rate or VANISHING_RATE,
            likelihoods=[np.maximum(rows, VANISHING_RATE) for rows in batch.likelihoods],
        )
        doubts = np.empty(members.shape)
        posteriors = self.solver.posteriors(lenient, range(len(batch.shape)))
        for member, genotypes in posteriors.by_member.items():
            ploidy = batch.locus.ploidy(batch.shape.sexes[member])
            fits = call_likelihoods(ploidy, batch.error_rate)[batch.calls[:, member]]
            doubts[:, member] = (genotypes * (fits * batch.likelihoods[member] == 0)).sum(axis=1)
        for persons, doubt in zip(members, doubts, strict=True):
            worst = sorted(persons[doubt >= min(doubt.max(), 0.5) * TIE].tolist())
            names = tuple(self.people.names[person] for person in worst)
            yield worst[0], ImpossibleFamily(self.people.families[worst[0]], self.model, names)

    def _rows(self, chances: Floats) -> Iterator[CarrierRisk]:
        people, settings = self.people, self.settings
        for person, name in enumerate(people.names):
            if np.isfinite(chances[person, -1]):
                noncarrier, carrier, homozygous, hemizygous, affected, log10 = chances[person]
                yield CarrierRisk(
                    people.families[person],
                    name,
                    SEX_NAMES[people.sexes[person]],
                    PHENOTYPE_NAMES[people.phenotypes[person]],
                    float(noncarrier),
                    float(carrier),
                    float(homozygous),
                    float(hemizygous),
                    float(affected),
                    float(log10),
                    self.model,
                    settings.disease_frequency,
                    settings.penetrance,
                    settings.phenocopy_rate,
                    settings.mutation_rate,
                    "=".join(settings.disease_allele) if settings.disease_allele else None,
                    settings.error_rate,
                )
