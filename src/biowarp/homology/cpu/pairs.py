"""Exact scores and alignments of one query with chosen targets, in lanes as wide as they need."""

import itertools
from typing import Any

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Integers, aligned_empty, offsets_of
from biowarp.compute.vectors import VECTOR_BYTES
from biowarp.homology.alignment import Alignment
from biowarp.homology.cpu import striped_kernels, traceback_kernels
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

LaneType = type[np.signedinteger[Any]]

_NARROW_LIMIT = int(np.iinfo(np.int16).max)
_CHECKPOINT_BYTES_PER_LEVEL = 1 << 19  # what a second-level cache holds
_FEWEST_CHECKPOINTS, _MOST_CHECKPOINTS = 8, 48
_ROW_TEXT = bytes.maketrans(
    bytes(range(traceback_kernels.GAP + 1)), f"{alphabet.LETTERS}-".encode()
)


def score_pairs(query: Bytes, database: SequenceSet, targets: Int32s, scoring: Scoring) -> Int32s:
    scores = _score_in(np.int16, query, database, targets, scoring)
    overflowed = scores == _NARROW_LIMIT
    scores[overflowed] = _score_in(np.int32, query, database, targets[overflowed], scoring)
    return scores


def align_pairs(
    query: Bytes,
    scored_query: Bytes,
    database: SequenceSet,
    targets: Int32s,
    scores: Int32s,
    scoring: Scoring,
) -> list[Alignment]:
    """`scored_query` is `query` after masking, and `scores` are its positive, exact scores."""
    lane_type: LaneType = np.int16 if scores.max() < _NARROW_LIMIT else np.int32
    profile = _striped_profile(lane_type, scored_query, scoring)
    state_size = _state_size(profile)
    fan = _CHECKPOINT_BYTES_PER_LEVEL // (state_size * profile.itemsize)
    fan = min(max(fan, _FEWEST_CHECKPOINTS), _MOST_CHECKPOINTS)
    target_lengths = database.lengths[targets]
    levels = 1
    while fan**levels < target_lengths.max():
        levels += 1
    rows = np.empty((2, len(query) * len(targets) + target_lengths.sum()), np.uint8)
    summaries = np.empty((len(targets), traceback_kernels.SUMMARY_FIELDS), np.int64)
    traceback_kernels.align_pairs(
        profile,
        scoring.matrix,
        scored_query,
        query,
        database.residues,
        database.offsets,
        targets,
        scores,
        _costs(lane_type, scoring),
        fan,
        np.empty(levels, np.int64),
        aligned_empty(levels * (fan + 1) * state_size, lane_type),
        rows[0],
        rows[1],
        summaries,
    )
    query_rows, target_rows = (
        row[: summaries[:, -1].sum()].tobytes().translate(_ROW_TEXT).decode() for row in rows
    )
    starts = offsets_of(summaries[:, -1]).tolist()
    return [
        Alignment(
            query_start=summary[0],
            query_end=summary[1],
            target_start=summary[2],
            target_end=summary[3],
            identities=summary[4],
            positives=summary[5],
            gap_openings=summary[6],
            query_row=query_rows[start:end],
            target_row=target_rows[start:end],
        )
        for summary, (start, end) in zip(
            summaries.tolist(), itertools.pairwise(starts), strict=True
        )
    ]


def _score_in(
    lane_type: LaneType, query: Bytes, database: SequenceSet, targets: Int32s, scoring: Scoring
) -> Int32s:
    scores = np.empty(len(targets), np.int32)
    if len(targets):
        profile = _striped_profile(lane_type, query, scoring)
        state = aligned_empty(_state_size(profile), lane_type)
        striped_kernels.score_pairs(
            profile,
            database.residues,
            database.offsets,
            targets,
            *_costs(lane_type, scoring),
            state,
            scores,
        )
    return scores


def _costs(lane_type: LaneType, scoring: Scoring) -> tuple[int, int, int]:
    limit = int(np.iinfo(lane_type).max)
    return scoring.gap_open + scoring.gap_extend, scoring.gap_extend, limit


def _striped_profile(lane_type: LaneType, query: Bytes, scoring: Scoring) -> Integers:
    """For each target letter, its scores against the query in striped order."""
    lanes = VECTOR_BYTES // np.dtype(lane_type).itemsize
    segments = -(-len(query) // lanes)
    padded = np.full(segments * lanes, alphabet.SIZE, np.uint8)
    padded[: len(query)] = query
    by_target_letter = np.full((alphabet.SIZE, alphabet.SIZE + 1), -1, lane_type)
    by_target_letter[:, :-1] = scoring.matrix.T
    profile = aligned_empty(alphabet.SIZE * len(padded), lane_type)
    striped = padded.reshape(lanes, segments).T.ravel()
    by_target_letter.take(striped, axis=1, out=profile.reshape(alphabet.SIZE, -1), mode="clip")
    return profile


def _state_size(profile: Integers) -> int:
    return 2 * len(profile) // alphabet.SIZE + VECTOR_BYTES // profile.itemsize
