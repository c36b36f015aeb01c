"""Pedigree probabilities by enumerating everyone's genotype. It shares nothing with the product.

A genotype is a sorted tuple of alleles: one for a male on X, and otherwise two.
"""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple


class Person(NamedTuple):
    name: str
    father: str
    mother: str
    sex: int
    phenotype: int = 0


def family(text):
    """From "name father mother sex [phenotype]" rows apart by commas, parents first."""
    rows = (row.split() for row in text.split(","))
    return [Person(*row[:3], *map(int, row[3:])) for row in rows]


PARENTS = "father 0 0 1, mother 0 0 2"
TRIO = family(f"{PARENTS}, child father mother 2")
SIBLINGS = family(f"{PARENTS}, son father mother 1, daughter father mother 2, baby father mother 0")
HALF_SIBLINGS = family(f"{PARENTS}, wife 0 0 2, son father mother 1, daughter father wife 2")
SIBLING_MATING = family(
    f"{PARENTS}, son father mother 1, daughter father mother 2, inbred son daughter 2"
)
COUSIN_MATING = family(
    f"{PARENTS}, son father mother 1, daughter father mother 2, wife 0 0 2, husband 0 0 1, "
    "cousin1 son wife 1, cousin2 husband daughter 2, inbred cousin1 cousin2 2"
)


def write_ped(path, people, markers=(), chromosomes=None):
    """Each marker is a dict of calls by name. They are named m0, m1 and so on."""
    lines = []
    for person in people:
        calls = (marker.get(person.name, ("0", "0")) for marker in markers)
        lines.append(" ".join(["f", *map(str, person), *itertools.chain(*calls)]) + "\n")
    path.write_text("".join(lines))
    if markers:
        places = enumerate(chromosomes or ["1"] * len(markers))
        rows = (f"{chromosome} m{at} 0 {5_000_000 + at}\n" for at, chromosome in places)
        path.with_suffix(".map").write_text("".join(rows))
    return path


def enumerated(people, frequencies, weight, *, x=False, mutation=0.0):
    """The likelihood, and posteriors by name and genotype. `weight` takes a person and genotype."""
    totals = defaultdict(Counter)

    def gametes(parent):
        if parent is None:
            return frequencies
        others = len(frequencies) - 1
        return {
            allele: sum(1 - mutation if own == allele else mutation / others for own in parent)
            / len(parent)
            for allele in frequencies
        }

    def descend(chosen, probability):
        if len(chosen) == len(people):
            for name, genotype in chosen.items():
                totals[name][genotype] += probability
            return probability
        person, chances = people[len(chosen)], Counter()
        sperm, eggs = gametes(chosen.get(person.father)), gametes(chosen.get(person.mother))
        male = {1: 1, 2: 0, 0: 0.5}[person.sex] if x else 0
        for paternal, maternal in itertools.product(sperm, eggs):
            chance = sperm[paternal] * eggs[maternal]
            chances[(maternal,)] += chance * male
            chances[tuple(sorted((paternal, maternal)))] += chance * (1 - male)
        return sum(
            descend(chosen | {person.name: genotype}, probability * share)
            for genotype, chance in chances.items()
            if chance and (share := chance * weight(person, genotype))
        )

    total = descend({}, 1.0)
    return total, {n: {g: p / total for g, p in own.items()} for n, own in totals.items()}


def reads_as(genotype):
    return genotype[0], genotype[-1]


def calling(calls, alleles, error=0.0):
    """The weight of calls. A wrong one is any other pair, with equal chance."""
    wrong = error / (math.comb(len(alleles) + 1, 2) - 1)

    def weight(person, genotype):
        if person.name not in calls:
            return 1
        return 1 - error if tuple(sorted(calls[person.name])) == reads_as(genotype) else wrong

    return weight


def disease(model, penetrance=1.0, phenocopy_rate=0.0):
    """The weight of phenotypes. D is the disease allele."""

    def weight(person, genotype):
        at_risk = "D" in genotype if model.endswith("dominant") else set(genotype) == {"D"}
        affected = penetrance if at_risk else phenocopy_rate
        return (1, 1 - affected, affected)[person.phenotype]

    return weight
