"""Sort people into families of relatives, and families by shape, so that they share an engine."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.inference.pedigrees.people import NOBODY, People


@dataclass(frozen=True)
class Shape:
    """Members are numbered from 0, parents before their children."""

    parents: tuple[tuple[int, int], ...]
    sexes: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.sexes)


def families_by_shape(people: People) -> dict[Shape, Int64s]:
    """By family and member: the person. One family id may hold several that are not connected."""
    children = Counter(parent for couple in people.parents for parent in couple)
    sexes: list[int] = people.sexes.tolist()
    found = defaultdict(list)
    for relatives in _connected(people):
        generations = defaultdict(list)
        for person in relatives:
            generations[people.generations[person]].append(person)
        places = {NOBODY: NOBODY}
        for _, generation in sorted(generations.items()):
            # An order that owes little to the file's lets equal shapes be recognised.
            for *_, person in sorted(
                (*(places[parent] for parent in people.parents[p]), sexes[p], children[p], p)
                for p in generation
            ):
                places[person] = len(places) - 1
        members = list(places)[1:]
        couples = (people.parents[person] for person in members)
        shape = Shape(
            tuple((places[father], places[mother]) for father, mother in couples),
            tuple(sexes[person] for person in members),
        )
        found[shape].append(members)
    return {shape: np.array(families, np.int64) for shape, families in found.items()}


def _connected(people: People) -> Iterable[list[int]]:
    leaders = list(range(len(people)))

    def leader_of(person: int) -> int:
        while leaders[person] != person:
            leaders[person] = leaders[leaders[person]]
            person = leaders[person]
        return person

    for child, couple in enumerate(people.parents):
        for parent in couple:
            if parent != NOBODY:
                leaders[leader_of(child)] = leader_of(parent)
    groups = defaultdict(list)
    for person in range(len(people)):
        groups[leader_of(person)].append(person)
    return groups.values()
