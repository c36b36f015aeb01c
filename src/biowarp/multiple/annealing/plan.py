"""What a search will do, fixed by its settings and the family's size before it starts."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.multiple.annealing.layout import (
    GAP_SHARERS,
    RANDOM_PART,
    REALIGN,
    SEQUENCE,
    SHAKE,
    SHIFT,
    SUBTREE,
    Rules,
    Scheme,
)
from biowarp.multiple.family import Family
from biowarp.multiple.settings import Annealing
from biowarp.sequences.scoring import Scoring, load_nucleotide_scoring, load_scoring

MUTATIONS = {
    (SEQUENCE, REALIGN): 12,
    (GAP_SHARERS, REALIGN): 4,
    (SUBTREE, REALIGN): 2,
    (RANDOM_PART, REALIGN): 1,
    (SEQUENCE, SHAKE): 1,
    (SEQUENCE, SHIFT): 2,
    (GAP_SHARERS, SHIFT): 2,
}
"""How often each is drawn."""

GRAFT_PERCENT = 3
CROSSOVER_PERCENT = 80
"""Taking mates' better blocks undoes what heat allowed, so not every child does it."""
# An individual's work in a generation follows the two things that the library's time does.
_ENTRIES_PER_QUOTA, _CELLS_PER_QUOTA, _LEAST_QUOTA = 8, 1000, 20_000
_SUM_OF_PAIRS_EFFORT = 8  # its starts are further from its optimum, and its moves cost more


@dataclass(frozen=True)
class Plan:
    family: Family
    entry_count: int
    settings: Annealing
    seed: int
    rank: int = 0
    ranks: int = 1

    @cached_property
    def _island_starts(self) -> Int64s:
        islands = min(self.settings.islands, self.settings.population)
        return np.arange(islands + 1) * self.settings.population // islands

    @cached_property
    def _own_starts(self) -> list[int]:
        """Where this rank's islands start, and the last one ends. Rank 0 always has some."""
        islands = len(self._island_starts) - 1
        first, stop = (-(-rank * islands // self.ranks) for rank in (self.rank, self.rank + 1))
        starts: list[int] = self._island_starts[first : stop + 1].tolist()
        return starts

    @property
    def individuals(self) -> range:
        """This rank's."""
        return range(self._own_starts[0], self._own_starts[-1])

    @property
    def busy_ranks_before(self) -> int:
        """Of the ranks before this one, how many have islands."""
        return min(self.rank, int(np.searchsorted(self._island_starts, self.individuals.start)))

    @property
    def last_island(self) -> slice:
        """The rows of the island whose best goes on to the next rank."""
        return slice(self._own_starts[-2] - self._own_starts[0], len(self.individuals))

    @cached_property
    def islands(self) -> Int32s:
        """For each row: where its island starts and ends, and where its migrants' island does."""
        starts = np.array(self._own_starts, np.int32) - self._own_starts[0]
        own = np.column_stack([starts[:-1], starts[1:]])
        before = np.roll(own, 1, axis=0)
        if self.ranks > 1:
            before[:1] = starts[-1], starts[-1] + 1
        return np.repeat(np.hstack([own, before]), np.diff(starts), axis=0)

    @cached_property
    def recipes(self) -> Int32s:
        return np.repeat(np.array(list(MUTATIONS), np.int32), list(MUTATIONS.values()), axis=0)

    @cached_property
    def rules(self) -> Rules:
        family = self.family
        quota = self.entry_count // _ENTRIES_PER_QUOTA + family.pair_cells // _CELLS_PER_QUOTA
        quota = max(quota, _LEAST_QUOTA) * (_SUM_OF_PAIRS_EFFORT if self.scheme else 1)
        return Rules(
            seed=self.seed % (1 << 63),
            first_individual=self.individuals.start,
            longest=int(family.lengths.max()),
            sequence_cost=self.entry_count // len(family),
            quota=max(round(quota * self.settings.effort), 1),
            graft_percent=GRAFT_PERCENT,
            crossover_percent=CROSSOVER_PERCENT,
            sum_of_pairs=int(self.scheme is not None),
        )

    @cached_property
    def scheme(self) -> Scheme | None:
        if self.settings.objective != "sp":
            return None
        scoring = scoring_for(self.family.nucleotide)
        matrix = np.minimum(scoring.matrix, scoring.matrix.T) + np.int32(2 * scoring.gap_extend)
        return Scheme(np.array(self.family.residues, np.uint8), matrix, scoring.gap_open)

    @cached_property
    def baseline(self) -> int:
        """The objective less the kernels' fitness: the cost of gaps if nothing were aligned."""
        if self.scheme is None:
            return 0
        extension = scoring_for(self.family.nucleotide).gap_extend
        return -extension * (len(self.family) - 1) * len(self.family.residues)

    def degree(self, best_start: int) -> float:
        """The loss that is accepted with probability 1/e at temperature 1.

        It is the mean weight that holds one residue in its column in the best start. For the sum
        of pairs it is one point of the matrix against each other sequence.
        """
        if self.scheme is not None:
            return len(self.family) - 1
        return 2 * best_start / len(self.family.residues)

    def temperature(self, generation: int) -> float:
        """Geometric cooling, or linear cooling where an end is 0."""
        start, end = self.settings.start_temperature, self.settings.end_temperature
        progress = max(generation - 1, 0) / max(self.settings.generations - 1, 1)
        if start == 0 or end == 0:
            return start + (end - start) * progress
        return float(start * (end / start) ** progress)


@cache
def scoring_for(nucleotide: bool) -> Scoring:
    """Of the sum of pairs."""
    if nucleotide:
        return load_nucleotide_scoring(reward=5, penalty=-4, gap_open=15, gap_extend=2)
    return load_scoring("BLOSUM62")


def usual_widest(family: Family) -> int:
    """Room for nearly any family's alignments. Starts that outgrow it are made again with more."""
    return min(len(family.residues), 4 * int(family.lengths.max()) + 256)
