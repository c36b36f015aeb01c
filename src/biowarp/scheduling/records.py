"""The public records of a schedule. Times are in seconds from the workflow's start."""

from typing import NamedTuple


class TaskSlot(NamedTuple):
    task: str
    machine: str
    start: float
    end: float


class MachineLoad(NamedTuple):
    machine: str
    tasks: int
    busy: float
    """The time that its tasks take."""
    start: float
    """Of its first task; 0 if it has none, as is `end`."""
    end: float
    cost: float
    """For the time from `start` to `end`."""


class ScheduleMeasures(NamedTuple):
    makespan: float
    cost: float
    imbalance: float
    """(most - least) / mean busy time, over all machines."""
