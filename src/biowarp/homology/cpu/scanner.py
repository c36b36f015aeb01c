"""Search on the CPU: ever wider arithmetic on ever fewer targets, in tasks for threads."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, spans
from biowarp.compute.threads import Workers
from biowarp.homology.cpu.blocks import Blocks
from biowarp.homology.cpu.byte_scans import ByteScan, bounding_scan, exact_scan
from biowarp.homology.cpu.pairs import score_pairs
from biowarp.homology.scanning import BatchLimits, Cutoffs, Matches, RankedTargets
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 8_000_000_000  # a fifth of a second or less
_TASK_ROWS = 2048  # of queries that are scanned together
_SMALLEST_TASK_CELLS = 50_000_000
_TASKS_PER_THREAD = 4
_PAIRS_AT_ONCE = 400_000  # bounds the memory if every pair is a hit
_LEAST_SHARE_OF_HITS = 0.01  # that a batch allows for
_BATCH_QUERIES = 256
# The bound passes some twenty times as many chance pairs as the cutoff, and pays up to a fifth.
_LARGEST_CHANCE_SHARE_TO_BOUND = 0.01


class _Task(NamedTuple):
    queries: range
    ranks: slice


class CpuScanner:
    def __init__(self, targets: RankedTargets, workers: Workers) -> None:
        self._targets = targets
        self._threads = workers.threads
        self._at_once = max(_PAIRS_AT_ONCE // len(targets), 1)  # queries
        self._blocks = Blocks(targets.sequences, targets.order, workers)

    def batch_limits(self, chance_share: float) -> BatchLimits:
        cells = _TASK_CELLS * _TASKS_PER_THREAD * self._threads
        pairs = _PAIRS_AT_ONCE / max(chance_share, _LEAST_SHARE_OF_HITS)
        return BatchLimits(
            residues=cells // len(self._targets.sequences.residues),
            queries=max(min(int(pairs) // len(self._targets), _BATCH_QUERIES), 1),
        )

    def find_matches(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Cutoffs, workers: Workers
    ) -> Iterator[Matches]:
        first = exact = exact_scan(scoring)
        bounding = bounding_scan(scoring)
        if bounding and cutoffs.favour(bounding.precision, _LARGEST_CHANCE_SHARE_TO_BOUND):
            first = bounding
        lowest = np.minimum(cutoffs.scores, first.precision.ceiling)

        def search(task: _Task) -> list[tuple[Int32s, Int32s, Int32s]]:
            group, part = task
            numbers = self._blocks.scan(first, queries.slice(group.start, group.stop), part)
            passing = (
                numbers >= lowest[group.start : group.stop, self._targets.length_classes[part]]
            )
            found = []
            for index, row, passed in zip(group, numbers, passing, strict=True):
                targets, scores = self._targets.order[part][passed], row[passed]
                if first is not exact and len(targets):
                    survivors, query = (
                        Blocks(self._targets.sequences, targets),
                        queries.slice(index, index + 1),
                    )
                    [scores] = survivors.scan(exact, query, slice(0, len(targets)))
                self._rescore_overflows(exact, queries.codes(index), targets, scores, scoring)
                found.append((np.full(len(targets), index, np.int32), targets, scores))
            return found

        tasks = list(self._tasks(queries))
        found = zip(tasks, workers.map(search, tasks), strict=True)
        for _, some in itertools.groupby(
            found, lambda each: each[0].queries.start // self._at_once
        ):
            done, parts = zip(*some, strict=True)
            columns = zip(*itertools.chain.from_iterable(parts), strict=True)
            span = range(done[0].queries.start, done[-1].queries.stop)
            yield Matches(span, *map(np.concatenate, columns))

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, workers: Workers
    ) -> None:
        exact = exact_scan(scoring)

        def fill(task: _Task) -> None:
            group, part = task
            targets = self._targets.order[part]
            numbers = self._blocks.scan(exact, queries.slice(group.start, group.stop), part)
            for index, row in zip(group, numbers, strict=True):
                self._rescore_overflows(exact, queries.codes(index), targets, row, scoring)
                scores[index, targets] = row

        workers.run(fill, self._tasks(queries))

    def _tasks(self, queries: SequenceSet) -> Iterator[_Task]:
        cells = len(queries.residues) * len(self._targets.sequences.residues)
        share = cells // (_TASKS_PER_THREAD * self._threads) if self._threads > 1 else cells
        task_cells = min(max(share, _SMALLEST_TASK_CELLS), _TASK_CELLS)
        for start, stop in spans(queries.offsets, _TASK_ROWS, self._at_once):
            rows = int(queries.offsets[stop] - queries.offsets[start])
            for part in self._blocks.parts(task_cells // rows):
                yield _Task(range(start, stop), part)

    def _rescore_overflows(
        self, scan: ByteScan, query: Bytes, targets: Int32s, numbers: Int32s, scoring: Scoring
    ) -> None:
        overflowed = np.flatnonzero(numbers >= scan.precision.ceiling)
        if len(overflowed):
            database = self._targets.sequences
            numbers[overflowed] = score_pairs(query, database, targets[overflowed], scoring)
