"""A tape scan on the CPU, in tasks for threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int8s, Int32s, aligned_empty, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.homology.cpu import tape_kernels
from biowarp.homology.cpu.byte_scans import padded_table
from biowarp.homology.cpu.scan_kernels import LANES, PROFILE_SIZE, TILE
from biowarp.homology.scanning import SEGMENT, BatchLimits, Marks
from biowarp.homology.tape_bound import (
    TapeBound,
    composition,
    generous_lead_in,
    most_queries,
    segment_count,
)
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 5_000_000_000  # a fifth of a second or less
_SMALLEST_TASK_CELLS = 50_000_000
_TASKS_PER_THREAD = 4
_TASK_ROWS = 2048  # of queries that are scanned together
_TASK_QUERIES = 64
_PIECE_ROWS = 16_384  # a longer query is cut, which bounds a task's memory and its time
_LEAD_INS_PER_STRETCH = 8  # at the least, on a tape that is long enough
_BAND_SLANT = 64  # of a byte's range, spent on the rows of a band and the columns of a tile


class _Frame:
    """A bound in the terms of tape_kernels.py."""

    def __init__(self, bound: TapeBound) -> None:
        extend, penalty = bound.gap_extend, max(-int(bound.matrix.min()), 0)
        self.band = max(_BAND_SLANT // max(extend, 1) - TILE, 4) // 2 * 2
        self.zero = -128 + penalty + extend  # h is at least -extend
        # Only a cell that scores 2 x extend more than this can make its neighbour wrap around.
        self.ceiling = 128 - self.zero - bound.reward - (self.band + TILE + 2) * extend
        table = padded_table(bound.matrix, padding=-penalty) + 2 * extend
        self.tables = np.concatenate([table, table - TILE * extend]).astype(np.int8)
        slants = np.arange(self.band + TILE + 1) * extend
        self.ramp = _vectors(slants)
        self.floors = _vectors(self.zero + bound.lowest_peak + slants)


class _Rows(NamedTuple):
    """Whole queries, or a piece of one that may start with rows that the piece before watches."""

    queries: range
    first: int = 0
    stop: int | None = None
    unwatched: int = 0


class CpuTapeScanner:
    def __init__(self, tape: Bytes, workers: Workers) -> None:
        self._tape = np.ascontiguousarray(tape)
        self._composition = composition(tape)
        self._threads = workers.threads

    def batch_limits(self) -> BatchLimits:
        cells = _TASK_CELLS * _TASKS_PER_THREAD * self._threads
        return BatchLimits(
            residues=max(cells // len(self._tape), _TASK_ROWS),
            queries=most_queries(len(self._tape)),
        )

    def mark(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s, workers: Workers
    ) -> Marks:
        bound = TapeBound(scoring)
        frame = _Frame(bound)
        entries, thresholds = bound.levels(cutoffs, frame.ceiling)
        lead_in = bound.lead_in(composition(queries.residues), self._composition)
        last_segment = segment_count(len(self._tape)) - 1

        def scan(task: tuple[_Rows, int, int]) -> Marks:
            rows, start, stretch = task
            own = slice(rows.queries.start, rows.queries.stop)
            pieces = [_padded(queries.codes(each)[rows.first : rows.stop]) for each in rows.queries]
            residues = np.concatenate(pieces)
            marked = np.zeros((len(pieces), segment_count(LANES * stretch)), np.uint8)
            tape_kernels.scan_tape(
                residues,
                offsets_of(np.array([len(piece) for piece in pieces])),
                entries[own],
                thresholds[own],
                rows.unwatched,
                np.flatnonzero(np.bincount(residues)).astype(np.uint8),
                self._tape,
                start,
                stretch,
                _round_up(generous_lead_in(lead_in, stretch), TILE),
                frame.tables,
                frame.zero,
                frame.band,
                bound.gap_open,
                frame.ramp,
                frame.floors,
                aligned_empty(tape_kernels.BLOCK_COLUMNS * LANES, np.uint8),
                aligned_empty(PROFILE_SIZE, np.int8),
                aligned_empty((2 * len(residues) + 1) * LANES, np.int8),
                marked,
            )
            members, segments = np.divmod(np.flatnonzero(marked.view(bool)), marked.shape[1])
            return Marks(
                (members + own.start).astype(np.int32),
                np.minimum(segments + start // SEGMENT, last_segment),
            )

        found = workers.map(scan, self._tasks(queries, lead_in, frame.band))
        return Marks(*map(np.concatenate, zip(*found, strict=True)))

    def _tasks(
        self, queries: SequenceSet, lead_in: int, band: int
    ) -> Iterator[tuple[_Rows, int, int]]:
        """Rows, with the first column and the length of the stretches to scan them against."""
        columns = len(self._tape) + 1
        cells = len(queries.residues) * columns
        share = cells // (_TASKS_PER_THREAD * self._threads) if self._threads > 1 else cells
        task_cells = min(max(share, _SMALLEST_TASK_CELLS), _TASK_CELLS)
        for rows, count in _groups(queries, _round_up(2 * lead_in, band)):
            shortest = min(_LEAD_INS_PER_STRETCH * lead_in * LANES, _TASK_CELLS // count)
            parts = -(-columns // max(task_cells // count, shortest))
            # Every part then starts a segment, since LANES is a multiple of 16.
            stretch = _round_up(-(-columns // (parts * LANES)), 2 * TILE)
            for start in range(0, columns, LANES * stretch):
                yield rows, start, stretch


def _groups(queries: SequenceSet, lead_in: int) -> Iterator[tuple[_Rows, int]]:
    """The rows that are scanned together, and about how many they are."""
    for start, stop in spans(queries.offsets, _TASK_ROWS, _TASK_QUERIES):
        count = int(queries.offsets[stop] - queries.offsets[start])
        yield _Rows(range(start, stop), stop=_PIECE_ROWS), min(count, _PIECE_ROWS)
        for first in range(_PIECE_ROWS, count, _PIECE_ROWS):
            last = min(first + _PIECE_ROWS, count)
            yield _Rows(range(start, stop), first - lead_in, last, lead_in), last - first + lead_in


def _padded(rows: Bytes) -> Bytes:
    """To an even length, with at least one row more. Any letter will do."""
    return np.concatenate([rows, np.full(2 - len(rows) % 2, alphabet.UNKNOWN, np.uint8)])


def _vectors(values: Int32s) -> Int8s:
    vectors = aligned_empty(len(values) * LANES, np.int8)
    vectors[:] = np.repeat(values, LANES)
    return vectors


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step
