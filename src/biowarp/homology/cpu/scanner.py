"""The database laid out for the CPU, and its scans cut into tasks for threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, aligned_empty, offsets_of
from biowarp.compute.jit import INSTRUCTION_SET
from biowarp.compute.threads import Workers
from biowarp.homology.cpu import scan_kernels
from biowarp.homology.cpu.byte_scans import ByteScan, bounding_scan, exact_scan
from biowarp.homology.cpu.pairs import score_pairs
from biowarp.homology.cpu.scan_kernels import LANES, TILE
from biowarp.homology.scanning import BatchLimits, Cutoffs, Matches, RankedTargets, spans
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 2_000_000_000  # some tens of milliseconds
_SMALLEST_TASK_CELLS = 20_000_000
_TASKS_PER_THREAD = 4
_BATCH_PAIRS = 400_000  # bounds the memory of a batch in which every pair is a hit
_BATCH_QUERIES = 256
_PAIR_CELL_COST = 5  # a cell of a lone pair costs about this many cells of a block
_LAYOUT_TASK_BYTES = 1 << 22
# A block's edge takes two vectors for each query residue. Past this, lone pairs need less memory.
_LONGEST_BLOCK_QUERY = 100_000


class _Task(NamedTuple):
    query: int
    start: int  # ranks
    stop: int


class CpuScanner:
    """Targets share blocks, but for the few longest, which would leave most lanes empty."""

    def __init__(self, targets: RankedTargets, workers: Workers) -> None:
        self._targets = targets
        self._threads = workers.threads
        self._loners = _count_loners(targets)
        self._loner_starts = offsets_of(targets.lengths[: self._loners])
        columns = -(-targets.lengths[self._loners :: LANES] // TILE) * TILE
        self._block_starts = offsets_of(columns * LANES)
        self._blocks = aligned_empty(int(self._block_starts[-1]), np.uint8)
        workers.run(self._lay_out, spans(self._block_starts, _LAYOUT_TASK_BYTES))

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
        scan = bounding_scan(scoring)
        bounded = scan is not None and cutoffs.favour(scan.precision)
        chosen = scan if scan and bounded else exact_scan(scoring)
        ceiling = chosen.precision.ceiling

        def search(task: _Task) -> Matches:
            query = queries.codes(task.query)
            numbers = self._scan(chosen, query, task)
            lowest = np.minimum(cutoffs.scores[task.query], ceiling)
            passed = numbers >= lowest[self._targets.length_classes[task.start : task.stop]]
            targets, scores = self._targets.order[task.start : task.stop][passed], numbers[passed]
            self._rescore(query, targets, scores, 0 if bounded else ceiling, scoring)
            return Matches(np.full(len(targets), task.query, np.int32), targets, scores)

        parts = workers.map(search, self._tasks(queries))
        return Matches(*map(np.concatenate, zip(*parts, strict=True)))

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, workers: Workers
    ) -> None:
        scan = exact_scan(scoring)

        def fill(task: _Task) -> None:
            query, targets = queries.codes(task.query), self._targets.order[task.start : task.stop]
            numbers = self._scan(scan, query, task)
            self._rescore(query, targets, numbers, scan.precision.ceiling, scoring)
            scores[task.query, targets] = numbers

        workers.run(fill, self._tasks(queries))

    def _lay_out(self, blocks: tuple[int, int]) -> None:
        first, last = blocks
        scan_kernels.interleave(
            self._targets.sequences.residues,
            self._targets.sequences.offsets,
            self._targets.order[self._loners + first * LANES :],
            self._block_starts[first : last + 1],
            self._blocks,
        )

    def _tasks(self, queries: SequenceSet) -> Iterator[_Task]:
        cells = len(queries.residues) * len(self._targets.sequences.residues)
        share = cells // (_TASKS_PER_THREAD * self._threads)
        task_cells = min(max(share, _SMALLEST_TASK_CELLS), _TASK_CELLS)
        for query, length in enumerate(queries.lengths.tolist()):
            for start, stop in spans(self._loner_starts, task_cells // (length * _PAIR_CELL_COST)):
                yield _Task(query, start, stop)
            for first, last in spans(self._block_starts, task_cells // length):
                stop = min(self._loners + last * LANES, len(self._targets))
                yield _Task(query, self._loners + first * LANES, stop)

    def _scan(self, scan: ByteScan, query: Bytes, task: _Task) -> Int32s:
        """The scan's number for each target. Those that it cannot take count as overflowed."""
        count = task.stop - task.start
        if task.start < self._loners or len(query) > _LONGEST_BLOCK_QUERY:
            return np.full(count, scan.precision.ceiling, np.int32)
        first = (task.start - self._loners) // LANES
        block_starts = self._block_starts[first : first + -(-count // LANES) + 1]
        return scan.run(query, self._blocks, block_starts)[:count]

    def _rescore(
        self, query: Bytes, targets: Int32s, numbers: Int32s, least: int, scoring: Scoring
    ) -> None:
        """Replace the numbers of `least` or more by exact scores."""
        inexact = np.flatnonzero(numbers >= least)
        numbers[inexact] = score_pairs(query, self._targets.sequences, targets[inexact], scoring)


def _count_loners(targets: RankedTargets) -> int:
    """How many of the longest targets to score one by one for the least work in all."""
    lengths = targets.lengths
    costs = [
        _PAIR_CELL_COST * int(lengths[:loners].sum()) + LANES * int(lengths[loners::LANES].sum())
        for loners in range(min(LANES, len(lengths) + 1))
    ]
    return costs.index(min(costs))
