"""A workflow and its machines, as kernels read them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, offsets_of
from biowarp.compute.jit import helper
from biowarp.scheduling.problem import Fleet, TaskGraph

Indexes = NDArray[np.uint32]
"""Unsigned, so that kernels need not test for an index that counts from the end."""

ROUNDING = 1e-12
"""Times that differ by no more than this share are the same sum in another order."""

FORWARD, BACKWARD = 0, 1
"""A schedule read from its end is one of the reversed workflow, so passes run either way."""

MOST_PAIRED_MACHINES = 128
"""For more, a table of all pairs would crowd the processor's cache."""


class Model(NamedTuple):
    runtimes: Floats
    offsets: Indexes
    """The edges into task t, seen in direction d, begin at offsets[d * tasks + t]."""
    neighbours: Indexes
    """Parents for FORWARD, children for BACKWARD."""
    sizes: Floats
    speeds: Floats
    bandwidths: Floats
    prices: Floats
    """For a second."""
    paces: Floats
    """1 / speeds. The search multiplies; only finished timetables divide."""
    lags: Floats
    """1 / bandwidths."""
    pair_lags: Floats
    """Between two machines: the larger lag, or 0 on one machine. Empty for a large fleet."""

    @property
    def tasks(self) -> int:
        return len(self.runtimes)

    @property
    def machines(self) -> int:
        return len(self.speeds)


class Frogs(NamedTuple):
    """Schedules, one in each row, or a single one.

    A frog lists the tasks with parents before children, and gives each task a machine. A machine
    runs its tasks in the list's order, so every frog is feasible.
    """

    orders: Indexes
    machines: Indexes

    def at(self, rows: Any) -> "Frogs":
        return Frogs(self.orders[rows], self.machines[rows])


def model_of(graph: TaskGraph, fleet: Fleet) -> Model:
    tasks, parent_counts = len(graph.runtimes), np.diff(graph.parent_offsets)
    children = np.repeat(np.arange(tasks), parent_counts)
    by_parent = np.argsort(graph.parents, kind="stable")
    counts = np.concatenate([parent_counts, np.bincount(graph.parents, minlength=tasks)])
    lags = 1 / np.array(fleet.bandwidths, np.float64)
    paired = lags if len(lags) <= MOST_PAIRED_MACHINES else lags[:0]
    return Model(
        np.array(graph.runtimes, np.float64),
        offsets_of(counts).astype(np.uint32),
        np.concatenate([graph.parents, children[by_parent]]).astype(np.uint32),
        np.concatenate([graph.edge_bytes, graph.edge_bytes[by_parent]]).astype(np.float64),
        np.array(fleet.speeds, np.float64),
        np.array(fleet.bandwidths, np.float64),
        np.array(fleet.prices, np.float64) / 3600,
        1 / np.array(fleet.speeds, np.float64),
        lags,
        np.maximum.outer(paired, paired) * (1 - np.eye(len(paired))),
    )


@helper
def larger(one: float, other: float) -> float:
    """One instruction, which `max` is not, as it looks for NaN."""
    return one if one > other else other


@helper
def smaller(one: float, other: float) -> float:
    return one if one < other else other
