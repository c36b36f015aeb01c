"""Between frogs and timetables, in the exact arithmetic of the timing model."""

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.jit import kernel
from biowarp.compute.machine_words import as_word
from biowarp.scheduling.problem import Measures, Timetable
from biowarp.scheduling.search.listing import Placed, ready_time
from biowarp.scheduling.search.model import (
    BACKWARD,
    FORWARD,
    ROUNDING,
    Frogs,
    Indexes,
    Model,
    larger,
)


def frog_of(placed: Placed, direction: int) -> Frogs:
    """Timed anew, no task of it starts later."""
    numbers = np.arange(len(placed.machines))
    order = np.lexsort((-numbers if direction else numbers, placed.ends, placed.starts))
    order = order[::-1] if direction else order
    return Frogs(order.astype(np.uint32), placed.machines.astype(np.uint32))


def timetable_of(model: Model, placed: Placed) -> Timetable:
    machines, starts, ends = placed
    first, last = _spans(model, placed)
    cost = float((np.maximum(last - first, 0) * model.prices).sum())
    busy = np.bincount(machines, model.runtimes, model.machines) / model.speeds
    imbalance = float(np.ptp(busy) / busy.mean()) if busy.any() else 0.0
    return Timetable(machines, starts, ends, Measures(float(ends.max()), cost, imbalance))


def cheap_timetable(model: Model, frog: Frogs) -> Timetable:
    """As short as the frog allows. A machine opens late where that shortens its paid time."""
    at_once = np.zeros(model.machines)
    early = timed(model, frog, FORWARD, at_once)
    best = timetable_of(model, early)
    makespan, (first, last) = best.measures.makespan, _spans(model, early)
    for closing in makespan - last, at_once:  # keep the machines' last ends, or only the makespan
        opening = makespan - _spans(model, timed(model, frog, BACKWARD, closing))[1]
        opening[opening <= first + ROUNDING * makespan] = 0
        late = timetable_of(model, clipped(timed(model, frog, FORWARD, opening), makespan))
        if late.measures.cost < best.measures.cost * (1 - ROUNDING):
            best = late
    return best


def clipped(placed: Placed, limit: float) -> Placed:
    """For a schedule that rounding alone has taken past the limit."""
    return Placed(placed.machines, np.minimum(placed.starts, limit), np.minimum(placed.ends, limit))


def timed(model: Model, frog: Frogs, direction: int, opening: Floats) -> Placed:
    """Every task as early as may be, once its machine is open."""
    placed = Placed(frog.machines.astype(np.int32), np.empty(model.tasks), np.empty(model.tasks))
    order = np.array(frog.orders[::-1] if direction else frog.orders)
    _time(model, order, direction, opening.copy(), placed)
    return placed


def _spans(model: Model, placed: Placed) -> tuple[Floats, Floats]:
    first, last = np.full(model.machines, np.inf), np.zeros(model.machines)
    np.minimum.at(first, placed.machines, placed.starts)
    np.maximum.at(last, placed.machines, placed.ends)
    return first, last


@kernel
def _time(model: Model, order: Indexes, direction: int, free: Floats, placed: Placed) -> None:
    for task in order:
        machine = as_word(placed.machines[task])
        ready = ready_time(model, placed, direction * len(order) + task, machine)
        placed.starts[task] = larger(free[machine], ready)
        free[machine] = placed.starts[task] + model.runtimes[task] / model.speeds[machine]
        placed.ends[task] = free[machine]
