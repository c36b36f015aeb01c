"""Search on the CPU: ever wider arithmetic on ever fewer targets, in tasks for threads."""

from collections.abc import Iterator

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s
from biowarp.compute.jit import INSTRUCTION_SET
from biowarp.compute.threads import Workers
from biowarp.homology.cpu.blocks import Blocks
from biowarp.homology.cpu.byte_scans import ByteScan, bounding_scan, exact_scan
from biowarp.homology.cpu.pairs import score_pairs
from biowarp.homology.scanning import BatchLimits, Cutoffs, Matches, RankedTargets
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 4_000_000_000  # under a tenth of a second
_SMALLEST_TASK_CELLS = 50_000_000
_TASKS_PER_THREAD = 4
_BATCH_PAIRS = 400_000  # bounds the memory of a batch in which every pair is a hit
_BATCH_QUERIES = 256
# The bound passes some twenty times as many chance pairs as the cutoff, and pays up to a fifth.
_LARGEST_CHANCE_SHARE_TO_BOUND = 0.01


class CpuScanner:
    def __init__(self, targets: RankedTargets, workers: Workers) -> None:
        self._targets = targets
        self._threads = workers.threads
        self._blocks = Blocks(targets.sequences, targets.order, workers)

    def describe(self) -> str:
        threads = f"{self._threads} thread{'s' * (self._threads != 1)}"
        return f"cpu ({INSTRUCTION_SET.name}, {threads})"

    def batch_limits(self, chance_share: float) -> BatchLimits:
        cells = _TASK_CELLS * _TASKS_PER_THREAD * self._threads
        return BatchLimits(
            residues=cells // len(self._targets.sequences.residues),
            queries=max(min(_BATCH_PAIRS // len(self._targets), _BATCH_QUERIES), 1),
        )

    def find_matches(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Cutoffs, workers: Workers
    ) -> Matches:
        first = exact = exact_scan(scoring)
        bounding = bounding_scan(scoring)
        if bounding and cutoffs.favour(bounding.precision, _LARGEST_CHANCE_SHARE_TO_BOUND):
            first = bounding
        lowest = np.minimum(cutoffs.scores, first.precision.ceiling)

        def search(task: tuple[int, slice]) -> Matches:
            index, part = task
            query = queries.codes(index)
            numbers = self._blocks.scan(first, query, part)
            passed = np.flatnonzero(numbers >= lowest[index][self._targets.length_classes[part]])
            targets, scores = self._targets.order[part][passed], numbers[passed]
            if first is not exact and len(targets):
                survivors = Blocks(self._targets.sequences, targets)
                scores = survivors.scan(exact, query, slice(0, len(targets)))
            self._rescore_overflows(exact, query, targets, scores, scoring)
            return Matches(np.full(len(targets), index, np.int32), targets, scores)

        parts = workers.map(search, self._tasks(queries))
        return Matches(*map(np.concatenate, zip(*parts, strict=True)))

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, workers: Workers
    ) -> None:
        exact = exact_scan(scoring)

        def fill(task: tuple[int, slice]) -> None:
            index, part = task
            query, targets = queries.codes(index), self._targets.order[part]
            numbers = self._blocks.scan(exact, query, part)
            self._rescore_overflows(exact, query, targets, numbers, scoring)
            scores[index, targets] = numbers

        workers.run(fill, self._tasks(queries))

    def _tasks(self, queries: SequenceSet) -> Iterator[tuple[int, slice]]:
        cells = len(queries.residues) * len(self._targets.sequences.residues)
        share = cells // (_TASKS_PER_THREAD * self._threads) if self._threads > 1 else cells
        task_cells = min(max(share, _SMALLEST_TASK_CELLS), _TASK_CELLS)
        for index, length in enumerate(queries.lengths.tolist()):
            for part in self._blocks.parts(task_cells // length):
                yield index, part

    def _rescore_overflows(
        self, scan: ByteScan, query: Bytes, targets: Int32s, numbers: Int32s, scoring: Scoring
    ) -> None:
        overflowed = np.flatnonzero(numbers >= scan.precision.ceiling)
        if len(overflowed):
            database = self._targets.sequences
            numbers[overflowed] = score_pairs(query, database, targets[overflowed], scoring)
