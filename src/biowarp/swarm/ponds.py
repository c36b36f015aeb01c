"""Making the arrays of a search."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s
from biowarp.swarm import layout
from biowarp.swarm.layout import Records
from biowarp.swarm.rates import rates_up_to
from biowarp.swarm.rules import MOST_SHAPED
from biowarp.swarm.space import Space
from biowarp.wording import byte_size

Arrays = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[tuple[int, ...], np.dtype[Any]]]

_REAL, _INDEX = np.dtype(np.float64), np.dtype(np.int32)


def given_arrays(space: Space, rules: Records) -> Arrays:
    variables, largest_size = space.free_variables, int(rules["largest_size"][0])
    arrays = {
        "rules": rules,
        "rates": rates_up_to(largest_size, len(variables)),
        "logs": np.log(np.arange(1, largest_size + 1)),
        "primes": _primes(len(variables)),
        "variables": variables,
        "padding": 0.5 * space.is_integer[variables],
        "lower": space.lower[:, variables],
        "upper": space.upper[:, variables],
        "starts": space.lower if space.starts is None else space.starts,
    }
    shapes = given_shapes(space.problems, len(variables), space.lower.shape[1], rules)
    return {name: np.broadcast_to(each, shapes[name][0]).copy() for name, each in arrays.items()}


def given_shapes(problems: int, dimension: int, width: int, rules: Records) -> Shapes:
    largest_size = int(rules["largest_size"][0])
    return {
        "rules": ((1,), layout.RULES),
        "rates": ((largest_size // 2 + 1,), layout.RATES),
        "logs": ((largest_size,), _REAL),
        "primes": ((dimension,), _INDEX),
        "variables": ((dimension,), _INDEX),
        "padding": ((dimension,), _REAL),
        "lower": ((problems, dimension), _REAL),
        "upper": ((problems, dimension), _REAL),
        "starts": ((problems, width), _REAL),
    }


def changing_shapes(problems: int, dimension: int, rules: Records) -> Shapes:
    """Those of the state and the scratch arrays, large enough for any season."""
    [rule] = rules
    count = max(int(rule["fixed_count"]), 1)
    memeplexes = int(rule["fixed_count"]) or layout.DIFFERENTIAL_MEMEPLEXES
    size = max(int(rule["largest_size"]), 0 if rule["fixed_count"] else 4 * memeplexes)
    frogs = max(2 * size * count, int(rule["least_scatter"]))
    is_classic = rule["first_season"] == layout.CLASSIC
    shaped = 0 if is_classic or dimension > MOST_SHAPED else dimension
    shapes: Shapes = {
        "ponds": ((), layout.POND),
        "tallies": ((), layout.TALLY),
        "best_points": ((dimension,), _REAL),
        "memeplexes": ((memeplexes,), layout.MEMEPLEX),
        "own_best_points": ((memeplexes, dimension), _REAL),
        "vectors": ((count, layout.VECTORS, dimension), _REAL),
        "shapes": ((count, shaped, dimension), _REAL),
        "frogs": ((frogs, dimension), _REAL),
        "values": ((frogs,), _REAL),
        "trials": ((frogs, dimension), _REAL),
        "trial_values": ((frogs,), _REAL),
        "factors": ((frogs, 2), _REAL),
        "order": ((frogs,), _INDEX),
        "spare_order": ((frogs,), _INDEX),
    }
    return {name: ((problems, *shape), dtype) for name, (shape, dtype) in shapes.items()}


def shapes_of(arrays: Arrays) -> Shapes:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}


def bytes_of(shapes: Shapes) -> int:
    return sum(math.prod(shape) * dtype.itemsize for shape, dtype in shapes.values())


def first_state(problems: int, seed: int) -> Arrays:
    """All else starts as zeros. A problem's key depends on the seed and its number alone."""
    ponds = np.zeros(problems, layout.POND)
    ponds["key"] = np.random.SeedSequence(seed).generate_state(problems, np.uint64).view(np.int64)
    ponds["best"], ponds["worst"] = math.inf, -math.inf
    return {"ponds": ponds}


def too_large(needed: int, available: int, where: str) -> str:
    return (
        f"the ponds need {byte_size(needed)}, but {where} allows {byte_size(available)}; "
        "use fewer frogs, or fewer problems in a call"
    )


def _primes(count: int) -> Int32s:
    limit = int(count * (math.log(count + 2) + 4)) + 4
    is_prime = np.arange(limit) > 1
    for factor in range(2, math.isqrt(limit) + 1):
        is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)[:count].astype(np.int32)
