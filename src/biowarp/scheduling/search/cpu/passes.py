"""Timing a frog."""

from biowarp.compute.arrays import Floats
from biowarp.compute.jit import helper
from biowarp.scheduling.search.model import Indexes, Model, larger


@helper
def arrival(model: Model, machines: Indexes, ends: Floats, row: int, machine: int) -> float:
    """When the last data along the edges of `row` in `model.offsets` is on the machine."""
    latest, lag = 0.0, model.lags[machine]
    for edge in range(model.offsets[row], model.offsets[row + 1]):
        other = model.neighbours[edge]
        source = machines[other]
        transfer = model.sizes[edge] * larger(model.lags[source], lag) * (source != machine)
        latest = larger(latest, ends[other] + transfer)
    return latest


@helper
def run_through(
    model: Model, order: Indexes, machines: Indexes, direction: int, ends: Floats, free: Floats
) -> float:
    """Start every task as early as may be, and return the last end.

    `free` holds when each machine may begin, and then when it has finished.
    """
    tasks, last = len(order), 0.0
    for index in range(tasks):
        task = order[tasks - 1 - index if direction else index]
        machine = machines[task]
        ready = arrival(model, machines, ends, direction * tasks + task, machine)
        end = larger(free[machine], ready) + model.runtimes[task] * model.paces[machine]
        ends[task] = free[machine] = end
        last = larger(last, end)
    return last


@helper
def copy(source: Indexes, target: Indexes) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def fill(times: Floats, value: float) -> None:
    for index in range(len(times)):
        times[index] = value
