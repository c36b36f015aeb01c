"""Markers and their calls, as every reader gives them.

A call is one number for an unordered pair of alleles. In a pair, alleles count from 1, and 0 is one
that was not called. The number does not depend on how many alleles the marker has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int16s, Int64s, Integers

NO_CALL = 0
MOST_ALLELES = 40
"""The work grows as the fifth power of their number."""
OTHER_ALLELE = "other"
"""Stands for those that the file does not name, as at a marker that does not vary in it."""


class Marker(NamedTuple):
    name: str
    chromosome: str | None
    position: int | None


@dataclass(frozen=True, eq=False)
class MarkerBlock:
    markers: Sequence[Marker]
    alleles: Sequence[tuple[str, ...]]
    """Two or more for each marker."""
    calls: Int16s
    """By marker and person."""

    def __len__(self) -> int:
        return len(self.markers)

    def taken(self, chosen: Int64s) -> "MarkerBlock":
        if len(chosen) == len(self):
            return self
        places = chosen.tolist()
        markers, alleles = [self.markers[at] for at in places], [self.alleles[at] for at in places]
        return MarkerBlock(markers, alleles, self.calls[chosen])


def calls_of(first: Integers, second: Integers) -> Int16s:
    high = np.maximum(first, second).astype(np.int16)
    calls: Int16s = (high * (high + 1) >> 1) + np.minimum(first, second).astype(np.int16)
    return calls


def call_count(alleles: int) -> int:
    return (alleles + 1) * (alleles + 2) // 2


CALL_PAIRS = np.array([(low, high) for high in range(MOST_ALLELES + 1) for low in range(high + 1)])
IS_PARTIAL = CALL_PAIRS[:, 0] == 0
"""By call: whether either allele is missing."""
AS_HEMIZYGOUS = calls_of(np.where(IS_PARTIAL, CALL_PAIRS[:, 1], CALL_PAIRS[:, 0]), CALL_PAIRS[:, 1])
"""A male's one allele on X is written once or twice. This makes it twice."""


def at_least_two(alleles: Sequence[str]) -> tuple[str, ...]:
    if not alleles:
        return OTHER_ALLELE + "1", OTHER_ALLELE + "2"
    return (*alleles, OTHER_ALLELE) if len(alleles) == 1 else tuple(alleles)
