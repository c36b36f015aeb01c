"""How a batch of queries is laid across the lanes of a warp, pass by pass."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s, Int64s, offsets_of
from biowarp.homology.cuda.layout import SEPARATOR, WARP
from biowarp.sequences.sequence_set import SequenceSet

_NEVER_REPORTED = 0xFFFF
_TWIN_STEP_COST = 1.2  # a step over two targets, in steps of two queries
_LONE_WARP_STEP_COST = 0.5  # once the others on its multiprocessor have run out of targets


class Workload(NamedTuple):
    """The database and the GPU, as far as they decide what a pass costs."""

    chunks: int
    longest_chunks: int
    warps: int

    def pass_cost(self, width: int, twins: bool) -> float:
        steps = self.chunks * _TWIN_STEP_COST if twins else 2 * self.chunks
        shared_out = steps / (self.warps * WARP // width)
        return max(shared_out, self.longest_chunks * _LONE_WARP_STEP_COST) + WARP


@dataclass(frozen=True)
class Packing:
    twins: bool
    strips: NDArray[Any]  # strips.cuh's Strip, by lane and half
    widths: list[int]  # the lanes that each pass takes from `strips`


def pack(queries: SequenceSet, lowest: Int32s, rows: int, workload: Workload) -> Packing:
    """The cheaper of two queries a register and two targets. `lowest` is for each query."""
    strip_counts = -(-queries.lengths // rows)
    halves = split_evenly(strip_counts)
    paired_lanes = max(int(strip_counts[half].sum()) for half in halves)
    paired_cost, paired_widths = _plan(paired_lanes, workload, twins=False)
    twin_cost, twin_widths = _plan(int(strip_counts.sum()), workload, twins=True)
    twins = twin_cost < paired_cost
    widths = twin_widths if twins else paired_widths
    strips = unused_strips(sum(widths), 1 if twins else 2, rows)
    for half, members in enumerate([list(range(len(queries)))] if twins else halves):
        fill_strips(strips[:, half], queries, members, strip_counts, lowest)
    return Packing(twins, strips, widths)


def unused_strips(lanes: int, halves: int, rows: int) -> NDArray[Any]:
    """strips.cuh's Strip, by lane and half."""
    fields = [("query", "i4"), ("continues", "i4"), ("lowest", "u4"), ("rows", "u1", rows)]
    strips = np.zeros((lanes, halves), np.dtype(fields))
    strips["lowest"], strips["rows"] = _NEVER_REPORTED, SEPARATOR
    return strips


def fill_strips(
    half: NDArray[Any],
    queries: SequenceSet,
    members: list[int],
    strip_counts: Int64s,
    lowest: Int32s,
) -> None:
    """Lay these queries end to end from the first strip on. The last two are for each query."""
    rows = half["rows"].shape[1]
    starts = offsets_of(strip_counts[members])
    letters = np.full(starts[-1] * rows, SEPARATOR, np.uint8)
    for query, start in zip(members, starts[:-1] * rows, strict=True):
        letters[start : start + queries.lengths[query]] = queries.codes(query)
    used = half[: starts[-1]]
    used["query"] = np.repeat(members, strip_counts[members])
    used["continues"][1:] = used["query"][1:] == used["query"][:-1]
    used["lowest"] = lowest[used["query"]]
    used["rows"] = letters.reshape(-1, rows)


def split_evenly(sizes: Int64s) -> list[list[int]]:
    halves: list[list[int]] = [[], []]
    totals = [0, 0]
    for item in np.argsort(-sizes, kind="stable").tolist():
        lighter = int(totals[1] < totals[0])
        halves[lighter].append(item)
        totals[lighter] += int(sizes[item])
    return halves


def _plan(lanes: int, workload: Workload, twins: bool) -> tuple[float, list[int]]:
    """The cheapest passes that cover these lanes. A warp runs several narrow groups at once."""
    if lanes == 0:
        return 0.0, []
    width = min(1 << (lanes.bit_length() - 1), WARP)
    cost, widths = _plan(lanes % width, workload, twins)
    count = lanes // width
    options = [(cost + count * workload.pass_cost(width, twins), [width] * count + widths)]
    if width < lanes < WARP:
        options.append((workload.pass_cost(2 * width, twins), [2 * width]))
    return min(options)
