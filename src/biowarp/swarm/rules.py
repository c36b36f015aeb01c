"""The numbers that steer a search. Kernels read them from a record, so both devices share them.

They were tuned on bbob's instances from 100 up, and on generated problems of other kinds.
"""

import math

import numpy as np

from biowarp.swarm.layout import CLASSIC, LARGEST_MEMEPLEX, RULES, WIDE, Records
from biowarp.swarm.settings import Settings
from biowarp.swarm.space import Space

MOST_SHAPED = 256
"""With more variables, a whole covariance would cost more than it could teach."""

_EVALUATIONS_PER_VARIABLE = 2000
_FEWEST_SCALED = 30  # with fewer variables, the shape is learnt soon enough by itself
_MOST_SCATTERED = 256
_GROWTH = 2.3  # of a wide pond, from one season to the next


def rules_for(space: Space, settings: Settings) -> Records:
    dimension = len(space.free_variables)
    budget = settings.max_evaluations or _usual_budget(settings, dimension)
    scaling_evaluations = 100 * dimension if dimension >= _FEWEST_SCALED else 0
    rules = {
        "budget": 1 if space.is_a_point else budget,
        "restarts": -1 if settings.restarts is None else settings.restarts,
        "target": settings.target,
        "tolerance": settings.tolerance,
        "absolute_tolerance": settings.absolute_tolerance,
        "first_season": CLASSIC if settings.method == "classic" else WIDE,
        "spread_first_pond": settings.first_pond == "seeded",
        "has_start": space.starts is not None,
        **_sizes(settings, dimension, budget),
        # By season: wide, narrow, near, axial, differential. A season's turn comes when its
        # evaluations / share + delay is the least. The last winner's share is boosted.
        "shares": (1, 0.7, 0.11, 0.035, 0.2),
        "delays": np.array((0, 90, 300, 0, 500)) * dimension,
        "boost": 6,
        # The first stride, as a share of the bounds, is up to so many decades below this one.
        "strides": (0.1, 0.15, 0.1, 0, 0),
        "stride_decades": (0, 2.4, 1, 0, 0),
        "longest_stride": 0.2,  # with longer ones, the folding at the bounds hides every slope
        "polish_stride": 0.002,
        "polish_shrinkage": 0.02,  # of that stride, each time that polishing loses the best point
        "least_polish_stride": 1e-10,
        "polish_evaluations": 150 * dimension,  # kept back by a differential season that leads
        "elite_share": 0.4,  # of a wide memeplex, whose mean is its first centre
        "integer_stride": 0.25,  # the least deviation of an integer
        "diagonal_evaluations": 1 << 62 if dimension > MOST_SHAPED else scaling_evaluations,
        # A memeplex is hopeless when its values differ by this share of its lag behind the best,
        "hopeless_ratio": 0.1,
        # or when a narrow one has come this close to the best point, as a share of the bounds.
        "known_distance": 0.02,
        "calm_steps": 3,  # in a row, before either that or convergence is believed
        "stall_steps": 35,  # without a gain, and more if there are more variables than frogs
        "axial_patience": 90 * dimension,  # evaluations without a gain
        "axial_reach": 0.15,
        "axial_decades": 1.6,
        "axial_anywhere": 0.35,  # the share of leaps that land anywhere on their axis
        "differential_steps": 12 * (dimension + 2),
    }
    return np.array([tuple(rules[name] for name in RULES.names or ())], RULES)


def _sizes(settings: Settings, dimension: int, budget: int) -> dict[str, float]:
    """Of memeplexes. More frogs see past more local minima, but need more evaluations."""
    textbook = 4 + 3 * math.log(dimension)
    usual = max(_even(0.75 * textbook), 6)
    first = max(_even(textbook * min(budget / (650 * dimension), 3)), usual)
    evaluations_per_frog = 6 * (dimension + 10)
    largest = min(budget / evaluations_per_frog, LARGEST_MEMEPLEX)
    if settings.restarts is not None:
        largest = min(largest, first * _GROWTH ** min(settings.restarts, 20))
    return {
        "fixed_size": settings.memeplex_size,
        "fixed_count": settings.memeplexes,
        "usual_size": usual,
        "first_size": first,
        "largest_size": settings.memeplex_size or max(_even(largest), first),
        "growth": _GROWTH,
        "evaluations_per_frog": evaluations_per_frog,
        "least_scatter": min(4 * dimension, budget // 10, _MOST_SCATTERED),
    }


def _usual_budget(settings: Settings, dimension: int) -> int:
    """A large pond needs about as many steps as a small one."""
    frogs = settings.memeplexes * settings.memeplex_size if settings.method == "improved" else 0
    return max(_EVALUATIONS_PER_VARIABLE * dimension, 20 * (dimension + 10) * frogs)


def _even(size: float) -> int:
    return 2 * int(size / 2)
