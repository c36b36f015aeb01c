"""The exact places behind a tape scan's marks. This runs on the host for every device."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, aligned_empty, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.compute.vectors import VECTOR_BYTES
from biowarp.homology.cpu import settling_kernels
from biowarp.homology.cpu.pairs import NARROW_LIMIT, Aligner, LaneType
from biowarp.homology.scanning import SEGMENT, SEGMENT_SLACK, Marks
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_TASK_CELLS = 20_000_000, 500_000_000
_COLUMNS_AROUND_A_RUN = 256


class Stretches(NamedTuple):
    """Disjoint parts of targets that hold every alignment which reaches its cutoff."""

    queries: Int64s
    targets: Int64s
    boxes: Int64s  # with rows within the query, and columns within the target
    scores: Int32s  # the best in each


def settle(
    marks: Marks,
    queries: SequenceSet,
    targets: SequenceSet,
    letters: Bytes,
    scoring: Scoring,
    cutoffs: Int32s,
    workers: Workers,
) -> Stretches:
    """`targets` make up the tape, and hold no other letters than `letters`."""
    owners, holders, runs = _runs(marks, queries, targets)
    scores, end_rows = np.zeros(len(runs), np.int32), np.empty((len(runs), 2), np.int64)
    aligner = Aligner(queries.residues, targets.residues, scoring, letters)
    gains = np.maximum(scoring.matrix.max(axis=1), 0)[queries.residues]
    highest = np.add.reduceat(gains, queries.offsets[:-1], dtype=np.int64) + cutoffs
    heights, run_cutoffs = queries.lengths[owners], cutoffs[owners]

    def settle_some(span: tuple[int, int]) -> None:
        part = slice(*span)
        narrow = highest[owners[part]].max() + settling_kernels.OFFSET < NARROW_LIMIT
        lane_type: LaneType = np.int16 if narrow else np.int32
        striping, state_size = aligner.striping(lane_type, int(heights[part].max()))
        settling_kernels.settle_runs(
            striping,
            queries.residues,
            targets.residues,
            runs[part],
            run_cutoffs[part],
            aligned_empty(state_size, lane_type),
            aligned_empty(VECTOR_BYTES // striping.profile.itemsize, lane_type),
            scores[part],
            end_rows[part],
        )

    cells = offsets_of(heights * (runs[:, 3] - runs[:, 2] + _COLUMNS_AROUND_A_RUN))
    workers.run(settle_some, spans(cells, workers.task_size(int(cells[-1]), *_TASK_CELLS)))
    kept = np.flatnonzero(scores >= run_cutoffs)
    kept = kept[np.lexsort((runs[kept, 2], owners[kept]))]
    firsts, stops = _join(owners[kept], runs[kept, 2], runs[kept, 3], len(targets.residues))
    leaders = kept[firsts]
    starts, origins = runs[leaders, 2], runs[leaders, 4]
    tops = np.minimum.reduceat(end_rows[kept, 0], firsts) - _most_rows(stops - starts, scoring)
    bottoms = np.minimum(np.maximum.reduceat(end_rows[kept, 1], firsts), heights[leaders])
    boxes = np.stack([np.maximum(tops, 0), bottoms, starts - origins, stops - origins], axis=1)
    scores = np.maximum.reduceat(scores[kept], firsts)
    return Stretches(owners[leaders], holders[leaders], boxes, scores)


def _most_rows(columns: Int64s, scoring: Scoring) -> Int64s:
    """That an alignment of positive score spans within so many columns, which pay for its gaps."""
    if scoring.gap_extend == 0:
        return np.full_like(columns, np.iinfo(np.int32).max)
    return columns + columns * int(scoring.matrix.max()) // scoring.gap_extend


def _runs(
    marks: Marks, queries: SequenceSet, targets: SequenceSet
) -> tuple[Int64s, Int64s, Int64s]:
    """The query and the target of each run of marks, and the runs as the kernel takes them."""
    order = np.lexsort((marks.segments, marks.queries))
    owners, starts = marks.queries[order].astype(np.int64), marks.segments[order] * SEGMENT
    size = len(targets.residues)
    starts, stops = np.maximum(starts - SEGMENT_SLACK, 0), np.minimum(starts + SEGMENT, size)
    firsts, stops = _join(owners, starts, stops, size)
    owners, starts = owners[firsts], starts[firsts]

    # A run that crosses from one target into the next becomes one for each.
    first_holders = np.searchsorted(targets.offsets, starts, side="right") - 1
    counts = np.maximum(np.searchsorted(targets.offsets, stops) - first_holders, 0)
    source = np.repeat(np.arange(len(counts)), counts)
    holders = first_holders[source] + np.arange(len(source)) - offsets_of(counts)[source]
    owners, lows, highs = owners[source], targets.offsets[holders], targets.offsets[holders + 1]
    columns = np.maximum(starts[source], lows), np.minimum(stops[source], highs)
    rows = queries.offsets[owners], queries.offsets[owners + 1]
    return owners, holders, np.stack([*rows, *columns, lows, highs], axis=1)


def _join(owners: Int64s, starts: Int64s, stops: Int64s, size: int) -> tuple[Int64s, Int64s]:
    """Join each owner's overlapping intervals, which are sorted and lie within `size`.

    Returns the first interval of each group, and where the group stops.
    """
    shifts = owners * (size + 1)
    reached = np.maximum.accumulate(stops + shifts)
    leads = np.ones(len(owners), np.bool_)
    leads[1:] = (starts + shifts)[1:] >= reached[:-1]
    firsts = np.flatnonzero(leads)
    return firsts, np.maximum.reduceat(stops, firsts)
