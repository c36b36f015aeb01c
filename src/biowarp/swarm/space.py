"""Where the search may go: bounds, integers, fixed variables and the starting point, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biowarp.compute.arrays import Flags, Floats, Int32s
from biowarp.errors import OptionError

_LARGEST_BOUND = 1e300  # so that no width or leap overflows


@dataclass(frozen=True)
class Space:
    lower: Floats
    """[problem, variable], or one row for all, like the starts. An integer's bounds are whole."""
    upper: Floats
    is_integer: Flags
    """[variable]"""
    starts: Floats | None
    problems: int

    @property
    def free_variables(self) -> Int32s:
        """Those that some problem lets vary. A search needs one, if only of no width."""
        free = np.flatnonzero((self.lower < self.upper).any(axis=0))
        return free.astype(np.int32) if len(free) else np.zeros(1, np.int32)

    @property
    def is_a_point(self) -> bool:
        return bool((self.lower == self.upper).all())


def checked_space(
    bounds: Any, x0: ArrayLike | None, integrality: ArrayLike | None, problems: int | None
) -> Space:
    """`problems` is None for a single one, whose bounds and start have no axis for problems."""
    lower, upper = _checked_bounds(bounds, problems)
    is_integer = _checked_integrality(integrality, lower.shape[1])
    least, most = (
        np.where(is_integer, np.ceil(lower), lower),
        np.where(is_integer, np.floor(upper), upper),
    )
    _refuse(least > most, "hold no integer", lower, upper)
    starts = None
    if x0 is not None:
        starts = _checked_starts(x0, lower.shape[1], problems)
        starts, lower, upper = np.broadcast_arrays(starts, lower, upper)
        for problem, variable in np.argwhere(~((starts >= lower) & (starts <= upper)))[:1]:
            raise OptionError(
                f"x0 is {starts[problem, variable]} for {_place(problem, variable, lower)}, "
                f"outside its bounds ({lower[problem, variable]}, {upper[problem, variable]})"
            )
        starts = np.clip(np.where(is_integer, np.round(starts), starts), least, most)
    return Space(least + 0.0, most + 0.0, is_integer, starts, problems or 1)  # + 0 turns -0 into 0


def _numbers(given: Any, name: str) -> Floats:
    try:
        if np.iscomplexobj(given):
            raise TypeError("they are complex")
        return np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError(f"{name} must be real numbers in rows of one length: {error}") from error


def _checked_bounds(bounds: Any, problems: int | None) -> tuple[Floats, Floats]:
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):  # SciPy's Bounds
        bounds = np.stack(np.broadcast_arrays(np.atleast_1d(bounds.lb), bounds.ub), axis=-1)
    pairs = _numbers(list(bounds) if isinstance(bounds, zip) else bounds, "bounds")
    is_shared = pairs.ndim == 2
    is_by_problem = pairs.ndim == 3 and len(pairs) == problems
    if not (is_shared or is_by_problem) or pairs.shape[-1] != 2 or not pairs.size:
        for_each = f", or {problems:,} such lists" if problems else ""
        raise OptionError(
            "bounds must be a (lower, upper) pair for each variable, such as [(0, 1), (-5, 5)]"
            f"{for_each}; their shape is {pairs.shape}"
        )
    lower, upper = np.atleast_2d(pairs[..., 0], pairs[..., 1])
    infinite = ~(np.isfinite(lower) & np.isfinite(upper))
    _refuse(infinite, "must be finite, since the whole range is searched", lower, upper)
    _refuse(lower > upper, "are reversed: the lower one comes first", lower, upper)
    too_large = np.maximum(-lower, upper) > _LARGEST_BOUND
    _refuse(too_large, f"must lie within ±{_LARGEST_BOUND}", lower, upper)
    return lower, upper


def _checked_integrality(integrality: ArrayLike | None, variables: int) -> Flags:
    flags = _numbers(False if integrality is None else integrality, "integrality")
    if flags.shape not in ((), (1,), (variables,)) or not np.isin(flags, (0, 1)).all():
        raise OptionError(
            f"integrality must be True or False for each of the {variables:,} variables, "
            f"not {integrality!r}"
        )
    return np.broadcast_to(flags == 1, variables)


def _checked_starts(x0: ArrayLike, variables: int, problems: int | None) -> Floats:
    starts = _numbers(x0, "x0")
    shapes = [(variables,), (problems, variables)] if problems else [(variables,)]
    if np.atleast_1d(starts).shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise OptionError(f"x0 has the shape {starts.shape}, but the bounds call for {wanted}")
    return np.atleast_2d(starts)


def _place(problem: int, variable: int, lower: Floats) -> str:
    return f"variable {variable}" + (f" of problem {problem}" if len(lower) > 1 else "")


def _refuse(is_wrong: Flags, complaint: str, lower: Floats, upper: Floats) -> None:
    for problem, variable in np.argwhere(is_wrong)[:1]:
        pair = f"({lower[problem, variable]}, {upper[problem, variable]})".replace(
            "nan", "NaN or None"
        )
        raise OptionError(f"the bounds {pair} of {_place(problem, variable, lower)} {complaint}")
