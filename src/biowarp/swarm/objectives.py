"""The kinds of objective, how those in Python are called, and the checks on what they return."""

import math
from dataclasses import dataclass
from numbers import Real
from types import ModuleType
from typing import Any, Literal

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.errors import InputError, OptionError
from biowarp.swarm.machine import Trials

Vectorized = bool | Literal["numpy", "cupy"]
Kind = Literal["point", "numpy", "cupy", "source"]


@dataclass(frozen=True)
class Objective:
    func: Any
    args: tuple[Any, ...]
    takes_problem: bool
    kind: Kind

    def of_points(self, trials: Trials) -> Floats:
        # Not `map`, which would take the objective's StopIteration for its own end.
        pairs = zip(trials.points, trials.problems.tolist(), strict=True)
        return np.array([self.of_point(point, problem) for point, problem in pairs])

    def of_point(self, point: Floats, problem: int) -> float:
        if self.takes_problem:
            value = self.func(point, problem, *self.args)
        else:
            value = self.func(point, *self.args)
        return value if isinstance(value, float) else _one_number(value)

    def of_columns(self, trials: Trials, arrays: ModuleType = np) -> Any:
        """The values come in a plain array of that module."""
        values = self.func(trials.points.T, *[trials.problems] * self.takes_problem, *self.args)
        return _checked_values(values, trials, arrays)


def checked_objective(
    func: Any, args: Any, vectorized: Vectorized, device: str, *, takes_problem: bool
) -> tuple[Objective, str]:
    """Also the device. "auto" is where the objective runs, since points are costly to move."""
    args = args if isinstance(args, tuple) else (args,)
    if vectorized not in (True, False, "numpy", "cupy"):
        raise OptionError(f'vectorized must be True, False, "numpy" or "cupy", not {vectorized!r}')
    kind: Kind = "point"
    if isinstance(func, str):
        kind = "source"
    elif not callable(func):
        raise OptionError(f"the objective must be a function or CUDA C source, not {func!r}")
    elif isinstance(vectorized, str):
        kind = vectorized
    elif vectorized:
        has_gpu_args = any(hasattr(each, "__cuda_array_interface__") for each in args)
        kind = "cupy" if device.startswith("cuda") or has_gpu_args else "numpy"
    if kind in ("source", "cupy"):
        device = "cuda" if device == "auto" else device
        if not device.startswith("cuda"):
            what = "in CUDA C" if kind == "source" else "over CuPy arrays"
            raise OptionError(f"an objective {what} needs device cuda or auto, not {device}")
    return Objective(func, args, takes_problem, kind), device


def _checked_values(values: Any, trials: Trials, arrays: ModuleType) -> Any:
    count, width = trials.points.shape
    numbers = real_numbers(values, "the objective must return", arrays)
    if numbers.shape != (count,):
        raise InputError(
            f"the objective returned the shape {numbers.shape}, not ({count},): it is given x of "
            f"the shape ({width}, {count}), with a column for each point as in SciPy, and must "
            "return one value for each"
        )
    return numbers


def real_numbers(values: Any, demand: str, arrays: ModuleType = np) -> Any:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        values = np.ma.filled(values.astype(np.float64), math.nan)
    if arrays is np and hasattr(values, "__cuda_array_interface__") and hasattr(values, "get"):
        values = values.get()
    try:
        numbers = arrays.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{demand} real numbers in one shape: {error}") from error
    if numbers.dtype == object and all(isinstance(each, Real) for each in numbers.flat):
        numbers = numbers.astype(np.float64)
    if numbers.dtype.kind not in "biuf":
        raise InputError(f"{demand} real numbers, not {values!r:.80}")
    return numbers.astype(np.float64, order="C")


def _one_number(value: Any) -> float:
    numbers = real_numbers(value, "the objective must return")
    if numbers.size != 1:
        raise InputError(
            f"the objective returned the shape {numbers.shape}, but must return one number for a "
            "point; for residuals return the sum of their squares, and for a function of many "
            "points pass vectorized=True"
        )
    return float(numbers.item())
