"""The range of numbers that messages use, and the inputs scaled into it.

Every message is scaled by a power of two, in each case, so that no entry is above 2 ** `top`. An
entry that is not zero is at least `floor`, so no product underflows. One that would be smaller is
replaced, and its case is marked.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Flags, Floats, Int32s, Int64s
from biowarp.inference.planning.problem import Goal
from biowarp.inference.questions import Precision

_TINIEST = np.finfo(np.float64).smallest_subnormal


class Range(NamedTuple):
    top: int
    largest_shift: int
    floor: float
    replacement: float
    """Zero gives lower bounds, and the floor upper ones."""


RANGES: dict[Precision, Range] = {
    "float64": Range(480, 1000, 2.0**-511, 0.0),
    "float32": Range(48, 120, 2.0**-63, 0.0),
}


class Inputs(NamedTuple):
    """No value or likelihood is above 1."""

    values: Floats
    states: Int32s
    likelihoods: Floats

    def of(self, cases: slice | Int64s) -> "Inputs":
        return Inputs(self.values, self.states[cases], self.likelihoods[cases])


class Outcome(NamedTuple):
    """By case."""

    log2_totals: Floats
    """The root's sum, of the scaled inputs."""
    probabilities: Floats
    choices: Int32s
    """The best state of each variable, where that is the goal."""
    lost: Flags
    """Whether an entry fell below the floor."""

    @classmethod
    def blank(cls, cases: int, goal: Goal) -> "Outcome":
        """As for impossible cases."""
        return cls(
            np.full(cases, -np.inf),
            np.zeros((cases, goal.width)),
            np.zeros((cases, len(goal.stages) if goal.kind == "best" else 0), np.int32),
            np.zeros(cases, np.bool_),
        )

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.log2_totals, self.probabilities, self.choices, self.lost

    def of(self, cases: slice | Int64s) -> "Outcome":
        return Outcome(*(array[cases] for array in self.arrays))

    def put(self, cases: slice | Int64s, other: "Outcome") -> None:
        for array, rows in zip(self.arrays, other.arrays, strict=True):
            array[cases] = rows


def agree(lower: Outcome, upper: Outcome, precision: Precision) -> Flags:
    """By case: whether two runs differ by no more than rounding."""
    tolerance = 64 * float(np.finfo(precision).eps)
    totals = np.isclose(lower.log2_totals, upper.log2_totals, rtol=1e-15, atol=tolerance)
    gaps = np.abs(lower.probabilities - upper.probabilities).max(axis=1, initial=0)
    return totals & ((gaps <= tolerance) | (upper.log2_totals == -np.inf))  # type: ignore[no-any-return]


def scaled(values: Floats, starts: Int64s) -> tuple[Floats, Int64s]:
    """Divide each run along the last axis by the power of two that brings it to 1 or less.

    Also returns the exponents. Only zeros become zero.
    """
    if len(starts) == 1:
        return values, np.zeros(values.shape, np.int64)
    fractions, exponents = np.frexp(np.maximum.reduceat(values, starts[:-1], axis=-1))
    exponents -= fractions == 0.5
    result = np.ldexp(values, -np.repeat(exponents, np.diff(starts), axis=-1))
    np.maximum(result, _TINIEST, out=result, where=values > 0)
    return result, exponents.astype(np.int64)
