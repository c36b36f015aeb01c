"""A batch of queries as the devices get it, and how it is cut to their size."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from biowarp.compute.arrays import spans
from biowarp.compute.threads import Workers
from biowarp.homology.candidates import Candidates, best_of
from biowarp.homology.judging import Judge
from biowarp.homology.queries import Batch
from biowarp.homology.scanning import BatchLimits
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

Result = TypeVar("Result")

BATCHES_IN_FLIGHT = 3


class Job(NamedTuple):
    """One batch of queries, and which of its candidates are wanted."""

    batch: Batch
    judge: Judge
    scoring: Scoring
    evalue: float
    chance_share: float
    most_targets: int | None
    most_places: int

    def best_of(self, parts: Iterable[Candidates]) -> Candidates:
        return best_of(parts, self.most_targets, self.most_places)

    def merged(self, ranked: list[Candidates]) -> Candidates:
        """The same for parts that have each been through `best_of`."""
        return ranked[0] if len(ranked) == 1 else self.best_of(ranked)


def in_batches(
    queries: SequenceSet,
    limits: BatchLimits,
    work: Callable[[slice], Result],
    waiters: Workers | None = None,
) -> Iterator[Result]:
    """A batch's thread mostly waits, for the workers or for a GPU, so several run at once.

    Callers who share `waiters` have their batches run first come, first served.
    """
    batches = [slice(*span) for span in spans(queries.offsets, limits.residues, limits.queries)]
    if waiters:
        yield from waiters.map(work, batches, ahead=sys.maxsize)
    elif len(batches) <= 1:
        yield from map(work, batches)
    else:
        with Workers(BATCHES_IN_FLIGHT) as own:
            yield from own.map(work, batches)
