"""A tape scan on the CPU, in tasks for threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int8s, Int32s, Integers, aligned_empty, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.homology.cpu import tape_kernels
from biowarp.homology.cpu.byte_scans import padded_table
from biowarp.homology.cpu.scan_kernels import LANES, PROFILE_SIZE, TILE
from biowarp.homology.cpu.tape_kernels import Frame
from biowarp.homology.scanning import SEGMENT, BatchLimits, Marks
from biowarp.homology.tape_bound import (
    Levels,
    TapeBound,
    composition,
    generous_lead_in,
    joined,
    most_queries,
    segment_count,
)
from biowarp.homology.tape_suspects import Suspects, confirmed
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 5_000_000_000  # a fifth of a second or less
_SMALLEST_TASK_CELLS = 50_000_000
_TASKS_PER_THREAD = 4
_TASK_ROWS = 2048  # of queries that are scanned together
_TASK_QUERIES = 64
_TASK_SUSPECTS = 8192
_PIECE_ROWS = 16_384  # a longer query is cut, which bounds a task's memory and its time
_LEAD_INS_PER_STRETCH = 8  # at the least, on a tape that is long enough
_BAND_SLANT = 64  # of a byte's range, spent on the rows of a band and the columns of a tile
_LEAST_OPEN_TO_SHARE = 2.5  # in extensions; with cheaper gaps, chance would pass far too often


class _Rows(NamedTuple):
    """Whole queries, or a piece of one that may start with rows that the piece before watches."""

    queries: range
    first: int = 0
    stop: int | None = None
    unwatched: int = 0


class _Task(NamedTuple):
    rows: _Rows
    start: int  # the first lane's first column
    stretch: int  # the columns of each lane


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
        frame = _frame_of(bound)
        levels = bound.levels(cutoffs, ceiling=frame.certain - frame.zero + bound.slack)
        lead_in = bound.lead_in(composition(queries.residues), self._composition)

        def search(task: _Task) -> Marks:
            marks, suspects = self._scan(task, queries, frame, levels, lead_in)
            return joined(
                [marks, confirmed(suspects, queries, self._tape, scoring, levels.cutoffs)]
            )

        return joined(workers.map(search, self._tasks(queries, lead_in, frame.band)))

    def _scan(
        self, task: _Task, queries: SequenceSet, frame: Frame, levels: Levels, lead_in: int
    ) -> tuple[Marks, Suspects]:
        rows, start, stretch = task
        own = slice(rows.queries.start, rows.queries.stop)
        pieces = [_padded(queries.codes(each)[rows.first : rows.stop]) for each in rows.queries]
        residues = np.concatenate(pieces)
        marked = np.zeros((len(pieces), segment_count(LANES * stretch)), np.uint8)
        suspects = np.empty((_TASK_SUSPECTS, 3), np.int64)
        count = tape_kernels.scan_tape(
            residues,
            offsets_of(np.array([len(piece) for piece in pieces])),
            levels.entries[own],
            levels.thresholds[own],
            rows.unwatched,
            np.flatnonzero(np.bincount(residues)).astype(np.uint8),
            self._tape,
            start,
            stretch,
            _round_up(generous_lead_in(lead_in, stretch), TILE),
            frame,
            aligned_empty(tape_kernels.BLOCK_COLUMNS * LANES, np.uint8),
            aligned_empty(PROFILE_SIZE, np.int8),
            aligned_empty(2 * len(residues) * LANES, np.int8),
            aligned_empty((len(residues) // frame.band + 2) * LANES, np.int8),
            marked,
            suspects,
        )
        members, segments = np.divmod(np.flatnonzero(marked.view(bool)), marked.shape[1])
        segments = np.minimum(segments + start // SEGMENT, segment_count(len(self._tape)) - 1)
        suspected, bands, columns = suspects[:count].T
        # A watched peak also stands for the row before it and the column after it.
        last_rows = rows.first + (bands + 1) * frame.band - 1
        return (
            Marks((members + own.start).astype(np.int32), segments),
            Suspects(suspected + own.start, last_rows, columns + 1, frame.band + 1),
        )

    def _tasks(self, queries: SequenceSet, lead_in: int, band: int) -> Iterator[_Task]:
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
                yield _Task(rows, start, stretch)


def _frame_of(bound: TapeBound) -> Frame:
    extend, penalty = bound.gap_extend, max(-int(bound.matrix.min()), 0)
    band = max(_BAND_SLANT // max(extend, 1) - TILE, 4) // 2 * 2
    zero = -128 + penalty + extend  # h is at least -extend
    table = padded_table(bound.matrix, padding=-penalty) + 2 * extend
    slants = np.arange(band + TILE + 1) * extend
    return Frame(
        tables=np.concatenate([table, table - TILE * extend]).astype(np.int8),
        ramp=_vectors(slants),
        floors=_vectors(zero + bound.lowest_peak + slants),
        zero=zero,
        band=band,
        gap_open=bound.gap_open,
        doubt=bound.doubt,
        # The cell that makes its neighbour wrap is watched within three extensions.
        certain=128 - bound.reward - (band + TILE + 3) * extend,
        shares_peaks=bound.gap_open >= _LEAST_OPEN_TO_SHARE * extend,
    )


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


def _vectors(values: Integers) -> Int8s:
    vectors = aligned_empty(len(values) * LANES, np.int8)
    vectors[:] = np.repeat(values, LANES)
    return vectors


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step
