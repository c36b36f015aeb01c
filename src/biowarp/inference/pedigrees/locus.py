"""The genetics of one locus: genotypes, their inheritance, and how they come to be called."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int32s
from biowarp.inference.network import Network
from biowarp.inference.pedigrees.families import Shape
from biowarp.inference.pedigrees.markers import AS_HEMIZYGOUS, CALL_PAIRS, call_count
from biowarp.inference.pedigrees.people import FEMALE, MALE, NOBODY
from biowarp.inference.questions import UNOBSERVED

_MOST_ALLELES_WITHOUT_GAMETES = 4
_KEPT_TABLES = 64


@dataclass(frozen=True)
class Ploidy:
    """The genotypes that a person can have. Someone of unknown sex has both kinds on X."""

    alleles: int
    diploid: bool
    haploid: bool

    @property
    def genotypes(self) -> list[tuple[int, ...]]:
        """Pairs in VCF's order, then single alleles."""
        return _genotypes(self)

    def priors(self, frequencies: Floats) -> Floats:
        """By case and genotype, in Hardy-Weinberg equilibrium."""
        first, last = ([genotype[end] for genotype in self.genotypes] for end in (0, -1))
        is_pair = np.array([len(genotype) == 2 for genotype in self.genotypes])
        orders = np.where(np.equal(first, last), 1.0, 2.0) / (self.diploid + self.haploid)
        priors: Floats = frequencies[:, first] * np.where(is_pair, frequencies[:, last], 1) * orders
        return priors


@dataclass(frozen=True)
class Locus:
    alleles: int
    is_x: bool
    mutation_rate: float = 0.0
    """The chance that a gamete gets another allele than its parent gave, all being equal."""

    def ploidy(self, sex: int) -> Ploidy:
        return Ploidy(self.alleles, not (self.is_x and sex == MALE), self.is_x and sex != FEMALE)


@cache
def _genotypes(ploidy: Ploidy) -> list[tuple[int, ...]]:
    alleles = range(ploidy.alleles)
    pairs = [(low, high) for high in alleles for low in range(high + 1) if ploidy.diploid]
    return [*pairs, *((allele,) for allele in alleles if ploidy.haploid)]


def network_of(shape: Shape, locus: Locus) -> Network:
    """Variable i is member i's genotype.

    Founders are uniform, so that one network serves all markers: their priors come as likelihoods.
    With many alleles, a table over a child and both parents is huge, so gametes are variables too.
    """
    ploidies = [locus.ploidy(sex) for sex in shape.sexes]
    sizes = [len(ploidy.genotypes) for ploidy in ploidies]
    tables: list[tuple[list[int], Floats]] = []
    gamete_tables: list[tuple[list[int], Floats]] = []
    for child, (father, mother) in enumerate(shape.parents):
        if father == NOBODY:
            tables.append(([child], np.full(sizes[child], 1 / sizes[child])))
            continue
        sources = [father, mother] if ploidies[child].diploid else [mother]
        table = _zygotes(ploidies[child])
        for axis, parent in enumerate(list(sources)):
            gametes = _gametes(ploidies[parent], locus.mutation_rate)
            if locus.alleles > _MOST_ALLELES_WITHOUT_GAMETES:
                sources[axis] = len(sizes)
                gamete_tables.append(([parent, len(sizes)], gametes))
                sizes.append(locus.alleles)
            else:
                table = np.moveaxis(np.tensordot(gametes, table, (1, axis)), 0, axis)
        tables.append(([*sources, child], table))
    return Network.of(sizes, tables + gamete_tables, is_bayesian=True)


@lru_cache(_KEPT_TABLES)
def _gametes(ploidy: Ploidy, mutation_rate: float) -> Floats:
    """By the parent's genotype and the allele passed on."""
    shares = np.array(
        [np.bincount(each, minlength=ploidy.alleles) / len(each) for each in ploidy.genotypes]
    )
    gametes: Floats = shares * (1 - mutation_rate)
    return gametes + (1 - shares) * mutation_rate / (ploidy.alleles - 1)


@lru_cache(_KEPT_TABLES)
def _zygotes(ploidy: Ploidy) -> Floats:
    """By the father's allele, unless the child is haploid, the mother's, and the genotype."""
    table = np.zeros((ploidy.alleles, ploidy.alleles, len(ploidy.genotypes)))
    for state, genotype in enumerate(ploidy.genotypes):
        if len(genotype) == 1:
            table[:, genotype[0], state] = 1
        else:
            table[genotype, genotype[::-1], state] = 1
    table /= ploidy.diploid + ploidy.haploid
    return table if ploidy.diploid else table[0]


@lru_cache(_KEPT_TABLES)
def call_likelihoods(ploidy: Ploidy, error_rate: float) -> Floats:
    """By call and genotype.

    A wrong call is any other pair of alleles with equal chance, and a lone allele reads as a
    homozygote. A partial call stands for all the pairs that hold its allele.
    """
    pairs = np.array(Ploidy(ploidy.alleles, True, False).genotypes) + 1
    readings = np.array([(genotype[0], genotype[-1]) for genotype in ploidy.genotypes]) + 1
    calls = np.arange(call_count(ploidy.alleles))
    low, high = CALL_PAIRS[calls if ploidy.diploid else AS_HEMIZYGOUS[calls]].T[:, :, None]

    def matching(candidates: Int32s) -> Flags:
        first, second = candidates.T
        holds = (high == 0) | (first == high) | (second == high)
        matches: Flags = np.where(low == 0, holds, (first == low) & (second == high))
        return matches

    fits, covered = matching(readings), matching(pairs).sum(axis=1, keepdims=True)
    slip = error_rate / (len(pairs) - 1)
    likelihoods: Floats = np.where(fits, 1 - slip * (len(pairs) - covered), slip * covered)
    return likelihoods


@lru_cache(_KEPT_TABLES)
def called_states(ploidy: Ploidy) -> tuple[Int32s, Flags]:
    """By call: the one genotype that fits or UNOBSERVED, and whether that leaves anything out."""
    fits = call_likelihoods(ploidy, 0.0) > 0
    count = fits.sum(axis=1)
    states = np.where(count == 1, fits.argmax(axis=1), UNOBSERVED).astype(np.int32)
    return states, (count != 1) & (count != fits.shape[1])


def genotype_label(genotype: tuple[int, ...], alleles: tuple[str, ...]) -> str:
    return "/".join(alleles[allele] for allele in genotype)


def call_label(call: int, alleles: tuple[str, ...], ploidy: Ploidy) -> str:
    low, high = map(int, CALL_PAIRS[call])
    if not ploidy.diploid and low in (0, high):
        return alleles[high - 1]
    return f"{alleles[low - 1]}/{alleles[high - 1]}" if low else f"{alleles[high - 1]}/."
