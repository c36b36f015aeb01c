"""What the user asks of a search, checked."""

import math
import secrets
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypedDict, get_args

import numpy as np

from biowarp.errors import OptionError, check_choice, checked_count
from biowarp.swarm.layout import LARGEST_MEMEPLEX

Method = Literal["improved", "classic"]
FirstPond = Literal["seeded", "random"]
Seed = int | np.random.Generator | None

_SMALLEST_MEMEPLEX = 4
_USUAL_MEMEPLEX = {"improved": 256, "classic": 20}
_CLASSIC_FROGS = 200
_MOST_FROGS = 1 << 24
_LARGEST = (1 << 63) - 1


class SearchOptions(TypedDict, total=False):
    """The keywords of `minimize` that shape the search itself."""

    method: Method
    first_pond: FirstPond | None
    seed: Seed
    max_evaluations: int | None
    restarts: int | None
    target: float | None
    tol: float
    atol: float
    frogs: int | None
    memeplexes: int | None


@dataclass(frozen=True)
class Settings:
    method: Method
    first_pond: FirstPond
    seed: int
    max_evaluations: int | None
    restarts: int | None
    target: float
    tolerance: float
    absolute_tolerance: float
    memeplexes: int
    """With `memeplex_size`, 0 if the pond is to grow."""
    memeplex_size: int


def checked_settings(
    *,
    method: Method = "improved",
    first_pond: FirstPond | None = None,
    seed: Seed = 0,
    max_evaluations: int | None = None,
    restarts: int | None = None,
    target: float | None = None,
    tol: float = 1e-13,
    atol: float = 0.0,
    frogs: int | None = None,
    memeplexes: int | None = None,
    **unknown: object,
) -> Settings:
    for name in unknown:
        raise TypeError(f"unexpected keyword argument {name!r}")
    check_choice("method", method, get_args(Method))
    if first_pond is None:
        first_pond = "random" if method == "classic" else "seeded"
    check_choice("first_pond", first_pond, get_args(FirstPond))
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(_LARGEST))
    if method == "classic" and restarts:
        raise OptionError("the classic method makes no restarts")
    if target is not None and not (isinstance(target, Real) and target < math.inf):
        raise OptionError(f"target must be a finite number, not {target!r}")
    if not (isinstance(tol, Real) and 0 <= tol < 1):
        raise OptionError(f"tol must be at least 0 and less than 1, not {tol!r}")
    if not (isinstance(atol, Real) and 0 <= atol < math.inf):
        raise OptionError(f"atol must be a finite number of 0 or more, not {atol!r}")
    return Settings(
        method,
        first_pond,
        secrets.randbits(63) if seed is None else checked_count("seed", seed, 0, (1 << 128) - 1),
        None if max_evaluations is None else checked_count("max_evaluations", max_evaluations, 1),
        None if restarts is None else checked_count("restarts", restarts, 0),
        -math.inf if target is None else float(target),
        float(tol),
        float(atol),
        *_pond_shape(method, frogs, memeplexes),
    )


def _pond_shape(method: Method, frogs: int | None, memeplexes: int | None) -> tuple[int, int]:
    usual = _USUAL_MEMEPLEX[method]
    if memeplexes is not None:
        memeplexes = checked_count("memeplexes", memeplexes, 1, _MOST_FROGS // _SMALLEST_MEMEPLEX)
    if frogs is None:
        if method == "improved" and memeplexes is None:
            return 0, 0
        frogs = memeplexes * usual if memeplexes else _CLASSIC_FROGS
    frogs = checked_count("frogs", frogs, _SMALLEST_MEMEPLEX, _MOST_FROGS)
    memeplexes = memeplexes or -(-frogs // usual)
    if not _SMALLEST_MEMEPLEX <= frogs // memeplexes <= LARGEST_MEMEPLEX:
        raise OptionError(
            f"a memeplex must have {_SMALLEST_MEMEPLEX} to {LARGEST_MEMEPLEX:,} frogs, which "
            f"{frogs:,} frogs in {memeplexes:,} memeplexes do not give"
        )
    return memeplexes, frogs // memeplexes // 2 * 2  # frogs leap in pairs
