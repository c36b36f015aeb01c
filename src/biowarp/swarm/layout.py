"""The state of a search, which is the same on every device and in a saved file.

Each problem has a pond. A pond goes through seasons, in each of which its frogs leap in one way. A
season is a series of rounds: every memeplex takes some steps alone, and then the pond is reviewed.
In a step, frogs propose trial points, those are evaluated, and the memeplex learns from them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, Int32s

Records = NDArray[np.void]
Record = Any

# Seasons. The first five take turns, and those up to NEAR, like POLISH, leap by covariance.
WIDE, NARROW, NEAR, AXIAL, DIFFERENTIAL, POLISH, SCATTER, CLASSIC = range(8)
RIVALS = 5

# What a memeplex is doing. One that is HOPELESS converges on a value above its pond's best.
LEAPING, CONVERGED, HOPELESS, STALLED = range(4)

# Why a pond has ended.
UNENDED, OUT_OF_BUDGET, AT_TARGET, OUT_OF_RESTARTS = range(4)

# The rows of a memeplex's vectors.
CENTRE, SCALES, VARIANCES, STRIDE_PATH, SHAPE_PATH, SHIFT, DRAWN_SHIFT, STRETCH = range(8)
VECTORS = 8

# The columns of a frog's factors, in a differential season and in one that leaps by covariance.
LENGTH, CROSSOVER = PULL, WEIGHT = range(2)

STEPS_IN_ROUND = 8
LARGEST_MEMEPLEX = 1024
DIFFERENTIAL_MEMEPLEXES = 4
CLASSIC_ATTEMPTS = 3  # towards the best of the submemeplex, towards the pond's best, at random
CLASSIC_CALM_ROUNDS = 10  # Eusuff and Lansey's test of convergence
REMEMBERED_PAIRS = 12  # what earlier steps count for in the variance of a memeplex's leaps
FOLD_MARGIN = 0.05  # the share of a range, at each end, in which leaps slow down


def _record(whole: str = "", real: str = "", by_season: str = "") -> np.dtype[np.void]:
    fields: list[Any] = [(name, "<i8") for name in whole.split()]
    fields += [(name, "<f8") for name in real.split()]
    return np.dtype(fields + [(name, "<f8", RIVALS) for name in by_season.split()])


RULES = _record(
    "budget restarts first_season spread_first_pond has_start fixed_size fixed_count usual_size "
    "first_size largest_size least_scatter diagonal_evaluations calm_steps",
    "target tolerance absolute_tolerance growth evaluations_per_frog elite_share boost "
    "hopeless_ratio known_distance stall_steps longest_stride integer_stride differential_steps "
    "axial_patience axial_reach axial_decades axial_anywhere "
    "polish_evaluations polish_stride polish_shrinkage least_polish_stride",
    "shares delays strides stride_decades",
)
"""What holds for all ponds; rules.py fills and explains it."""

RATES = _record(
    real="middle_log positive negative stride_rate stride_gain stride_damping shape_rate "
    "shape_gain kept by_path by_frogs scales_kept scales_by_path scales_by_frogs"
)
"""How fast a memeplex of some size learns its covariance; see rates.py."""

POND = _record(
    "key round ending used restarts settled gain_round winner "
    "season coming_season season_round season_used size count coming_size coming_count "
    "wide_size differential_size to_sort share leftover",
    "best worst incumbent noise stride",
    "spent",
)
"""
incumbent: the best value before this season. settled: some memeplex has converged on `best`.
noise: a smaller gain than this is no news. size, count: of its memeplexes. to_sort: the number of
frogs to shuffle now. share: the evaluations that a memeplex may make in this round; the first
also has the leftover.
"""

MEMEPLEX = _record(
    "round status is_rerun steps steps_left allowance used proposed calm idle "
    "attempt leader laggard",
    "best worst latest spread stride median best_median length crossover",
)
"""
best, worst: in this season. latest: the last step's best. spread: from that to its median.
used: evaluations in this round. calm: steps in a row that showed no slope. idle: steps since the
last gain. is_rerun: it stopped before its season did, and began again.
"""

TALLY = _record("used ending", "best")
"""All that the host needs to know of a pond while it runs."""


class Ponds(NamedTuple):
    """Points have only the free variables. Memeplex m owns frogs m x size to (m + 1) x size."""

    rules: Records  # one
    rates: Records  # [size / 2]
    logs: Floats  # of 1, 2, ...
    primes: Int32s  # [coordinate]
    variables: Int32s  # [coordinate]: its place in a whole point
    padding: Floats  # [coordinate]: 0.5 for an integer, so that each value has an equal range
    lower: Floats  # [pond, coordinate]
    upper: Floats
    starts: Floats  # [pond, variable]: x0, and the values of fixed variables

    ponds: Records  # [pond]
    tallies: Records
    best_points: Floats  # [pond, coordinate]
    memeplexes: Records  # [pond, memeplex]
    own_best_points: Floats  # [pond, memeplex, coordinate]
    vectors: Floats  # [pond, memeplex, row, coordinate]
    shapes: Floats  # [pond, memeplex, coordinate of a draw, coordinate]; may have no rows
    frogs: Floats  # [pond, frog, coordinate]
    values: Floats  # [pond, frog]
    trials: Floats  # as frogs
    trial_values: Floats
    factors: Floats  # [pond, frog, 2]
    order: Int32s  # [pond, frog]
    spare_order: Int32s
