"""How queries are cut into strips, and laid end to end on tracks that run side by side."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s, Int64s, offsets_of
from biowarp.homology.opencl.programs import PADDING, ROWS
from biowarp.homology.opencl.workspace import Workspace
from biowarp.sequences.sequence_set import SequenceSet

Strips = NDArray[Any]  # tile.cl's Strip, by step and track

_STRIP = np.dtype(
    [
        ("query", "i4"),
        ("continues", "i4"),
        ("goes_on", "i4"),
        ("cutoff", "i4"),
        ("rows", "u1", ROWS),
    ]
)


def strip_counts(queries: SequenceSet) -> Int64s:
    return -(-queries.lengths // ROWS)


def most_tracks(queries: SequenceSet, workspace: Workspace) -> int:
    """A query keeps to one track, so more than these would not end sooner."""
    counts = strip_counts(queries)
    return min(-(-int(counts.sum()) // int(counts.max())), workspace.input_bytes // _STRIP.itemsize)


def lay_tracks(queries: SequenceSet, track_count: int, cutoffs: Int32s | None = None) -> Strips:
    counts = strip_counts(queries)
    starts = offsets_of(counts)
    letters = np.full(starts[-1] * ROWS, PADDING, np.uint8)
    tracks, first_steps = np.empty((2, len(queries)), np.int64)
    ends = [(0, track) for track in range(track_count)]
    for query in np.argsort(-counts, kind="stable").tolist():
        end, track = ends[0]
        tracks[query], first_steps[query] = track, end
        heapq.heapreplace(ends, (end + int(counts[query]), track))
        letters[starts[query] * ROWS :][: queries.lengths[query]] = queries.codes(query)

    owners = np.repeat(np.arange(len(queries)), counts)
    places = np.arange(starts[-1]) - starts[owners]
    used = np.zeros(starts[-1], _STRIP)
    used["query"], used["rows"] = owners, letters.reshape(-1, ROWS)
    used["continues"], used["goes_on"] = places > 0, places + 1 < counts[owners]
    if cutoffs is not None:
        used["cutoff"] = cutoffs[owners]

    strips = np.zeros((max(ends)[0], track_count), _STRIP)
    strips["query"] = -1
    strips[first_steps[owners] + places, tracks[owners]] = used
    return strips


def by_launch(strips: Strips, columns: int, workspace: Workspace) -> Iterator[Strips]:
    """As many steps at a time as one launch should take across this many columns."""
    step_cells, step_bytes = columns * strips.shape[1] * ROWS, strips[0].nbytes
    steps = max(min(workspace.launch_cells // step_cells, workspace.input_bytes // step_bytes), 1)
    for start in range(0, len(strips), steps):
        yield strips[start : start + steps]
