"""A workflow and its machines, as kernels read them."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, offsets_of
from biowarp.compute.jit import helper
from biowarp.scheduling.problem import Fleet, TaskGraph

FORWARD, BACKWARD = 0, 1
"""A schedule read from its end is one of the reversed workflow, so passes run either way."""


class Model(NamedTuple):
    runtimes: Floats
    offsets: Int32s
    """The edges into task t, seen in direction d, begin at offsets[d * tasks + t]."""
    neighbours: Int32s
    """Parents for FORWARD, children for BACKWARD."""
    sizes: Floats
    speeds: Floats
    bandwidths: Floats
    prices: Floats
    """For a second."""

    @property
    def tasks(self) -> int:
        return len(self.runtimes)

    @property
    def machines(self) -> int:
        return len(self.speeds)


def model_of(graph: TaskGraph, fleet: Fleet) -> Model:
    tasks, parent_counts = len(graph.runtimes), np.diff(graph.parent_offsets)
    children = np.repeat(np.arange(tasks), parent_counts)
    by_parent = np.argsort(graph.parents, kind="stable")
    counts = np.concatenate([parent_counts, np.bincount(graph.parents, minlength=tasks)])
    return Model(
        np.array(graph.runtimes, np.float64),
        offsets_of(counts).astype(np.int32),
        np.concatenate([graph.parents, children[by_parent]]).astype(np.int32),
        np.concatenate([graph.edge_bytes, graph.edge_bytes[by_parent]]).astype(np.float64),
        np.array(fleet.speeds, np.float64),
        np.array(fleet.bandwidths, np.float64),
        np.array(fleet.prices, np.float64) / 3600,
    )


@helper
def larger(one: float, other: float) -> float:
    """One instruction, which `max` is not, as it looks for NaN."""
    return one if one > other else other


@helper
def smaller(one: float, other: float) -> float:
    return one if one < other else other
