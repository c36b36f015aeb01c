"""Significant places that are yet to be traced, and the order in which they are reported."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int64s

Candidates = NDArray[Any]
"""Of the type CANDIDATE: a part of one frame of a target, and its best score with a query's."""

CANDIDATE = np.dtype(
    [
        ("evalue", np.float64),  # 0 if there are no statistics
        ("record", np.int64),  # the target's position in the whole database
        ("start", np.int64),
        ("stop", np.int64),
        ("frame_length", np.int64),
        ("top", np.int32),  # its alignments lie within these rows of the query's frame
        ("bottom", np.int32),
        ("query", np.int32),  # within the batch
        ("view", np.int32),  # the query's frame, among all those of the batch
        ("score", np.int32),
        ("cutoff", np.int16),  # no lower score is significant here
        ("frame", np.int8),
    ],
    align=True,
)

_ROW = np.dtype((np.void, CANDIDATE.itemsize))  # NumPy copies these far faster than fields


def pick(candidates: Candidates, chosen: NDArray[Any]) -> Candidates:
    picked: Candidates = candidates.view(_ROW)[chosen].view(CANDIDATE)
    return picked


def best_of(parts: Iterable[Candidates], most_targets: int | None, most_places: int) -> Candidates:
    """By query, then by target from the best down, then by place from the best down.

    Only the host orders hits, so no way to divide the work can change their order. `most_targets`
    is for each query, and `most_places` for each of its targets; 0 means all.
    """
    found = np.concatenate([np.empty(0, _ROW), *(part.view(_ROW) for part in parts)]).view(
        CANDIDATE
    )
    queries, records = found["query"], found["record"]
    order = np.lexsort(
        (
            frame_order(found["frame"]),
            found["view"],
            records,
            -found["score"],
            found["evalue"],
            queries,
        )
    )
    pairs = records[order] * (int(queries.max(initial=0)) + 1) + queries[order]
    _, firsts, pair_of = np.unique(pairs, return_index=True, return_inverse=True)
    if len(firsts) < len(order):
        order = order[np.argsort(firsts[pair_of], kind="stable")]
    new_query = _changes(queries[order])
    new_target = new_query | _changes(records[order])
    kept = np.ones(len(order), np.bool_)
    if most_targets:
        kept &= _count_since(new_target, new_query) < most_targets
    if most_places:
        # Which of equal places comes first shows only when they are traced, so all of them stay.
        places = _count_since(np.ones_like(new_target), new_target)
        is_worse = new_target.copy()
        for field in ("score", "view", "frame"):
            is_worse |= _changes(found[field][order])
        kept &= places - _count_since(np.ones_like(is_worse), is_worse) < most_places
    return pick(found, order[kept])


def target_starts(ranked: Candidates) -> Int64s:
    """Where each pair of a query and a target starts, and where the last one ends."""
    starts = np.flatnonzero(_changes(ranked["query"]) | _changes(ranked["record"]))
    return np.append(starts, len(ranked))


def frame_order(frames: Any) -> Any:
    """1, 2, 3, -1, -2, -3."""
    return abs(frames) + 3 * (frames < 0)


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _count_since(events: NDArray[np.bool_], resets: NDArray[np.bool_]) -> Int64s:
    counts = np.cumsum(events)
    since: Int64s = counts - np.maximum.accumulate(np.where(resets, counts, 0))
    return since
