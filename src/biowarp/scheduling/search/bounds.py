"""Lower bounds on the measures of any schedule."""

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.scheduling.problem import Measures
from biowarp.scheduling.search.listing import ranks_of
from biowarp.scheduling.search.model import BACKWARD, FORWARD, Model

_MOST_THRESHOLDS = 24
_MOST_WORK = 10_000_000


def lower_bounds(model: Model, deadline: float | None) -> Measures:
    """The cost is that of schedules which meet the deadline."""
    return Measures(_least_makespan(model), _least_cost(model, deadline), 0.0)


def _least_makespan(model: Model) -> float:
    """The critical path on the fastest machine, or what a crowd of tasks needs.

    Tasks that cannot start before `head`, and leave a path of `tail` or more behind them, take
    head + tail + the time they would need if they were independent.
    """
    durations = model.runtimes / model.speeds.max()
    onward = ranks_of(model, durations, 0.0, FORWARD)
    backward = ranks_of(model, durations, 0.0, BACKWARD)
    by_size = np.argsort(-model.runtimes)
    runtimes = model.runtimes[by_size]
    heads, tails = (backward - durations)[by_size], (onward - durations)[by_size]
    capacities, turns = np.cumsum(np.sort(model.speeds)[::-1]), _turns(model)
    best = float(onward.max())
    for head in _thresholds(heads, runtimes):
        for tail in _thresholds(tails, runtimes):
            chosen = (heads >= head) & (tails >= tail)
            if chosen.any():
                needed = _if_independent(runtimes[chosen], capacities, turns)
                best = max(best, float(heads[chosen].min() + needed + tails[chosen].min()))
    return best


def _thresholds(times: Floats, runtimes: Floats) -> Floats:
    """The least of the times, and others that split the work into equal parts."""
    count = int(np.clip((_MOST_WORK / len(times)) ** 0.5, 2, _MOST_THRESHOLDS))
    order = np.argsort(times)
    work = np.cumsum(runtimes[order])
    places = np.searchsorted(work, work[-1] * np.arange(count) / count)
    return np.unique(times[order[places]])


def _if_independent(runtimes: Floats, capacities: Floats, turns: Floats) -> float:
    """For run times in falling order.

    The k longest tasks can use only the k fastest machines at once, and are each at least as long
    as the last of them.
    """
    usable = capacities[np.minimum(np.arange(len(runtimes)), len(capacities) - 1)]
    shared = np.cumsum(runtimes) / usable
    return float(max(shared.max(), (runtimes * turns[: len(runtimes)]).max()))


def _turns(model: Model) -> Floats:
    """The least time for 1, 2, ... whole tasks of run time 1."""
    longest = (model.tasks + model.machines) / model.speeds.sum()
    ends = [np.arange(1, int(longest * speed) + 2) / speed for speed in model.speeds]
    return np.sort(np.concatenate(ends))


def _least_cost(model: Model, deadline: float | None) -> float:
    """The machines with the cheapest work take all that they can do in time, and never idle."""
    rates = model.prices / model.speeds
    order, work = np.argsort(rates), model.runtimes.sum()
    if deadline is None or deadline == np.inf:
        return float(work * rates.min())
    done = np.minimum(np.cumsum(model.speeds[order] * deadline), work)
    return float((np.diff(done, prepend=0.0) * rates[order]).sum())
