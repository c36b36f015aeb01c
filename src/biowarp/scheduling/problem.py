"""What the search is given, and what it finds. Times are in seconds.

A machine runs one task at a time, for runtime / speed. Between two machines, a parent's data takes
bytes / the smaller bandwidth to reach its child; transfers neither contend nor occupy a machine.
"""

from dataclasses import dataclass
from typing import NamedTuple

from biowarp.compute.arrays import Floats, Int32s, Int64s


@dataclass(frozen=True, eq=False)
class TaskGraph:
    """Tasks are numbered so that parents come before their children. No edge stands twice."""

    runtimes: Floats
    """On a machine of speed 1."""
    parent_offsets: Int64s
    """Task t's edges are those from parent_offsets[t] to parent_offsets[t + 1]."""
    parents: Int32s
    edge_bytes: Floats


@dataclass(frozen=True, eq=False)
class Fleet:
    speeds: Floats
    bandwidths: Floats
    """Bytes a second."""
    prices: Floats
    """For an hour."""


class Weights(NamedTuple):
    makespan: float
    cost: float
    imbalance: float


@dataclass(frozen=True)
class Goal:
    objective: str = "makespan"
    """One of "makespan", "cost" and "mix"."""
    deadline: float | None = None
    """No schedule that ends later is accepted, whatever the objective."""
    weights: Weights | None = None
    """For "mix". They apply to makespan and cost as shares of HEFT's, and to the imbalance."""


@dataclass(frozen=True)
class Effort:
    seed: int = 0
    evaluations: int | None = None
    """None takes a number that suits the workflow's size, unless there is a time limit."""
    time_limit: float | None = None
    first_pond: str = "seeded"
    """Or "random"."""


class Measures(NamedTuple):
    makespan: float
    cost: float
    """Each machine's price for the time from its first start to its last end."""
    imbalance: float
    """(most - least) / mean busy time, over all machines; 0 if none is busy."""


@dataclass(frozen=True, eq=False)
class Timetable:
    """By task."""

    machines: Int32s
    starts: Floats
    ends: Floats
    measures: Measures


@dataclass(frozen=True, eq=False)
class Found:
    best: Timetable
    heft: Timetable
    bounds: Measures
    """No schedule that meets the deadline has less of any."""
    evaluations: int
    ending: str
    """Why the search stopped: "bound", "evaluations" or "time"."""
    device: str
    """As the closing line names it."""
    history: list[tuple[int, Measures]]
    """The best schedule so far, by the evaluations made."""
