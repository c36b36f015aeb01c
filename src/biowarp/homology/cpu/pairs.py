"""Exact scores and alignments within chosen boxes, in lanes as wide as they need."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers, aligned_empty, offsets_of
from biowarp.compute.vectors import VECTOR_BYTES
from biowarp.homology.cpu import striped_kernels, traceback_kernels
from biowarp.homology.cpu.striped_kernels import Striping
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

LaneType = type[np.signedinteger[Any]]

NARROW_LIMIT = int(np.iinfo(np.int16).max)

_NO_BOUND = int(np.iinfo(np.int32).max)
_ALL_LETTERS = np.arange(alphabet.SIZE, dtype=np.uint8)
_CHECKPOINT_BYTES_PER_LEVEL = 1 << 19  # what a second-level cache holds
_FEWEST_CHECKPOINTS, _MOST_CHECKPOINTS = 8, 48
_ROW_TEXT = bytes.maketrans(
    bytes(range(traceback_kernels.GAP + 1)), f"{alphabet.LETTERS}-".encode()
)


class Trace(NamedTuple):
    """An alignment, with positions in the arrays that its box refers to."""

    score: int
    query_start: int
    query_end: int
    target_start: int
    target_end: int
    identities: int
    positives: int
    gap_openings: int
    query_row: str
    target_row: str


class Traces(NamedTuple):
    """Many of them, field by field."""

    figures: Int64s  # a row for each, with the numbers of a Trace
    query_rows: list[str]
    target_rows: list[str]

    def at(self, index: int) -> Trace:
        rows = self.query_rows[index], self.target_rows[index]
        return Trace._make((*self.figures[index].tolist(), *rows))

    def followed_by(self, more: list[Trace]) -> "Traces":
        return Traces(
            np.vstack([self.figures, *(trace[:-2] for trace in more)]),
            self.query_rows + [trace.query_row for trace in more],
            self.target_rows + [trace.target_row for trace in more],
        )


class Aligner:
    """Works on boxes, as striped_kernels.py defines them. Neighbours should share their rows."""

    def __init__(
        self, queries: Bytes, targets: Bytes, scoring: Scoring, letters: Bytes = _ALL_LETTERS
    ) -> None:
        """`queries` are masked. `letters` are those that the targets hold, or more."""
        self.queries, self.targets, self.scoring = queries, targets, scoring
        self._letters = letters

    def scores(self, boxes: Int64s, bounds: Integers | int = _NO_BOUND) -> tuple[Int32s, Int64s]:
        """Each box's best score, and a column before which it first occurs.

        A box is left as soon as it reaches its bound, which no score in it may exceed.
        """
        bounds = np.broadcast_to(bounds, len(boxes))
        scores, stops = self._scores_in(np.int16, boxes, bounds)
        if (wide := scores == NARROW_LIMIT).any():
            scores[wide], stops[wide] = self._scores_in(np.int32, boxes[wide], bounds[wide])
        return scores, stops

    def traces(self, unmasked_queries: Bytes, boxes: Int64s, scores: Int32s) -> Traces:
        """`scores` are the exact scores of one or more boxes, and positive."""
        heights, widths = boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 2]
        lane_type: LaneType = np.int16 if scores.max() < NARROW_LIMIT else np.int32
        striping, state_size = self.striping(lane_type, int(heights.max()))
        fan = _CHECKPOINT_BYTES_PER_LEVEL // (state_size * striping.profile.itemsize)
        fan = min(max(fan, _FEWEST_CHECKPOINTS), _MOST_CHECKPOINTS)
        levels, widest = 1, int(widths.max())
        while fan**levels < widest:
            levels += 1
        rows = np.empty((2, heights.sum() + widths.sum()), np.uint8)
        summaries = np.empty((len(boxes), traceback_kernels.SUMMARY_FIELDS), np.int64)
        traceback_kernels.align_boxes(
            striping,
            self.queries,
            unmasked_queries,
            self.targets,
            boxes,
            np.ascontiguousarray(scores),
            fan,
            np.empty(levels, np.int64),
            aligned_empty(levels * (fan + 1) * state_size, lane_type),
            rows[0],
            rows[1],
            summaries,
        )
        summaries[:, :4] += boxes[:, (0, 0, 2, 2)]
        starts = offsets_of(summaries[:, -1]).tolist()
        query_rows, target_rows = (
            row[: starts[-1]].tobytes().translate(_ROW_TEXT).decode() for row in rows
        )
        parts = list(itertools.starmap(slice, itertools.pairwise(starts)))
        return Traces(
            np.column_stack([scores, summaries[:, :-1]]),
            [query_rows[part] for part in parts],
            [target_rows[part] for part in parts],
        )

    def striping(self, lane_type: LaneType, most_rows: int) -> tuple[Striping, int]:
        """Also the size of a column's state."""
        lanes = VECTOR_BYTES // np.dtype(lane_type).itemsize
        rows, scoring = -(-most_rows // lanes) * lanes, self.scoring
        limit = int(np.iinfo(lane_type).max)
        striping = Striping(
            scoring.matrix,
            (scoring.gap_open + scoring.gap_extend, scoring.gap_extend, limit),
            self._letters,
            np.empty(rows, np.uint8),
            aligned_empty(alphabet.SIZE * rows, lane_type),
        )
        return striping, 2 * rows + lanes

    def _scores_in(
        self, lane_type: LaneType, boxes: Int64s, bounds: Integers
    ) -> tuple[Int32s, Int64s]:
        scores, stops = bounds.astype(np.int32), np.empty(len(boxes), np.int64)
        if len(boxes):
            striping, state_size = self.striping(lane_type, int((boxes[:, 1] - boxes[:, 0]).max()))
            state = aligned_empty(state_size, lane_type)
            striped_kernels.score_boxes(
                striping, self.queries, self.targets, boxes, state, scores, stops
            )
        return scores, stops


def score_pairs(query: Bytes, database: SequenceSet, targets: Int32s, scoring: Scoring) -> Int32s:
    boxes = np.empty((len(targets), 4), np.int64)
    boxes[:, :2] = 0, len(query)
    boxes[:, 2], boxes[:, 3] = database.offsets[targets], database.offsets[targets + 1]
    return Aligner(query, database.residues, scoring).scores(boxes)[0]
