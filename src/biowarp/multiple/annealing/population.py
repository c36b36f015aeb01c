"""The heavy steps of the search. All devices give the same alignments, bit for bit."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.multiple.annealing.layout import Round


class Individual(NamedTuple):
    columns: Int32s
    scores: Int64s  # by column


class Population(Protocol):
    """One rank's alignments, which stay on the device."""

    def start(self, guides: Int32s, widest: int) -> Int64s:
        """Align along each guide, with room for `widest` columns. Returns the rows' vitals."""

    def breed(self, rounds: Sequence[Round]) -> Int64s:
        """Returns the fitness by round and row."""

    def individual(self, row: int) -> Individual: ...

    def host(self, guest: Individual) -> None:
        """Take in the migrant that the next round will find in the last row."""

    def support(self, columns: Int32s) -> Int64s:
        """For each residue, its weight with the others in its column."""
