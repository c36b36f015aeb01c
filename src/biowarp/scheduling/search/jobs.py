"""What a device is asked to do: improve many frogs, each by a local search of its own."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int64s
from biowarp.scheduling.problem import Measures
from biowarp.scheduling.search.model import Frogs

Jobs = NDArray[Any]
JOB = np.dtype(
    [
        ("key", np.int64),  # of its random numbers
        ("evaluations", np.int64),  # allowed, then made; 0 leaves the frog as it is
        ("direction", np.int64),  # in which annealing times a frog first
        ("heat", np.float64),
        ("cooling", np.float64),  # the heat's factor at each evaluation
        ("penalty", np.float64),  # for a second past the deadline
        ("hardening", np.float64),  # the penalty's factor at each evaluation
        ("lateness", np.float64),  # of the best frog met; it counts before the value
        ("value", np.float64),
    ]
)

TRIALS = 4
"""Machines that a sweep tries for each task."""
SORTING_REACH = 16
"""How far a sweep may move a task in the list to keep the list in order of time."""
MOST_PARTNER_EDGES = 64
"""A task with more is not looked at before its turn, since that may happen at every step."""
MARGIN = 5
"""A sweep minds the paths that come within so many heats of the makespan."""

LUCK_BITS = 10
LUCK = -np.log((np.arange(1 << LUCK_BITS) + 0.5) / (1 << LUCK_BITS))
"""Quantiles of the exponential distribution. Devices' logarithms would round differently."""

# Annealing's moves share the hundredths in this order. The rest move a stretch of a machine's list.
REASSIGN_END, TRIM_END, SHIFT_END, SWAP_END, CHAIN_END = 25, 35, 45, 78, 90
NEARBY = 16
LONGEST_CHAIN = 8


class Rules(NamedTuple):
    """A frog's value is the sum of its measures times these weights."""

    makespan: float
    cost: float
    imbalance: float
    deadline: float
    enough: float
    """A frog on time with no higher value ends its job."""

    @property
    def by_sweeps(self) -> bool:
        """Sweeps serve the makespan in seconds, and annealing all else."""
        return self[:3] == (1.0, 0.0, 0.0)

    def value_of(self, measures: Measures) -> float:
        return sum(weight * measure for weight, measure in zip(self, measures, strict=False))

    def is_enough(self, lateness: float, value: float) -> bool:
        return lateness == 0 and value <= self.enough


class Improver(Protocol):
    name: str
    """As the closing line names the device."""
    on_gpu: bool
    stop: Int64s
    """Setting its one item ends the running jobs within a few evaluations."""

    def improve(self, frogs: Frogs, jobs: Jobs, rules: Rules) -> None:
        """Replace each frog by the best that its job meets, and fill in the job's results.

        All devices give the same bits.
        """
