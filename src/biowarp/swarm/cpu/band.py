"""One memeplex's part of the state, and what all kinds of leap share."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.jit import helper, macro
from biowarp.swarm.layout import Ponds, Record


class Band(NamedTuple):
    rules: Record
    pond: Record
    memeplex: Record
    number: int
    lower: Floats
    upper: Floats
    padding: Floats
    pond_best: Floats
    own_best: Floats
    frogs: Floats
    values: Floats
    trials: Floats
    trial_values: Floats
    factors: Floats
    order: Int32s
    spare_order: Int32s


@macro
def band_of(state: Ponds, problem: int, number: int) -> Band:
    pond = state.ponds[problem]
    first, stop = number * pond.size, (number + 1) * pond.size
    return Band(
        state.rules[0],
        pond,
        state.memeplexes[problem, number],
        number,
        state.lower[problem],
        state.upper[problem],
        state.padding,
        state.best_points[problem],
        state.own_best_points[problem, number],
        state.frogs[problem][first:stop],
        state.values[problem][first:stop],
        state.trials[problem][first:stop],
        state.trial_values[problem][first:stop],
        state.factors[problem][first:stop],
        state.order[problem][first:stop],
        state.spare_order[problem][first:stop],
    )


@helper
def tolerance_of(band: Band) -> float:
    """Values that differ by no more are level."""
    return float(band.rules.absolute_tolerance + band.rules.tolerance * abs(band.memeplex.best))


@helper
def allowed(value: float, lower: float, upper: float, padding: float) -> float:
    """Every coordinate of every trial passes through here. NaN becomes the lower bound."""
    value = np.floor(value + 0.5) if padding else value
    value = value if value > lower else lower
    return value if value < upper else upper


@helper
def at_share(share: float, lower: float, upper: float, padding: float) -> float:
    return allowed(lower - padding + share * (upper - lower + 2 * padding), lower, upper, padding)


@helper
def rank(values: Floats, order: Int32s) -> None:
    """Least first, and equal ones as they stand. Counting has no branch to mispredict."""
    for one in range(len(values)):
        value, place = values[one], 0
        before, after = values[:one], values[one:]
        for other in range(len(before)):
            place += before[other] <= value
        for other in range(len(after)):
            place += after[other] < value
        order[place] = one
