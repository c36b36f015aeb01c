"""Timing a frog."""

from collections.abc import Callable
from typing import Any, cast

from biowarp.compute.arrays import Floats
from biowarp.compute.jit import helper
from biowarp.scheduling.search.model import Frogs, Indexes, Model, larger

# isort: split
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

unsigned = cast(Callable[[int], int], np.uint64)
"""Spares an index the test for counting from the end."""


def _next_edge(_: Any, edge: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = args[0].type
        following = builder.add(args[0], word(1))
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [following], False)

    return edge(edge), emit


next_edge = cast(Callable[[int], int], intrinsic(_next_edge))
"""edge + 1, hidden from LLVM. It would unroll the loop, which only slows one of a few turns."""


@helper
def edges_of(model: Model, row: int) -> tuple[int, int]:
    """The first, and the one past the last."""
    return unsigned(model.offsets[unsigned(row)]), unsigned(model.offsets[unsigned(row + 1)])


@helper
def lag_between(model: Model, source: int, target: int) -> float:
    lag: float
    if len(model.pair_lags):
        lag = model.pair_lags[unsigned(target), source]
    else:
        lag = larger(model.lags[source], model.lags[target]) * (source != target)
    return lag


@helper
def arrival(model: Model, machines: Indexes, ends: Floats, row: int, machine: int) -> float:
    """When the last data along the edges of `row` in `model.offsets` is on the machine."""
    latest, (edge, stop) = 0.0, edges_of(model, row)
    while edge != stop:
        other = model.neighbours[edge]
        transfer = model.sizes[edge] * lag_between(model, machines[other], machine)
        latest = larger(latest, ends[other] + transfer)
        edge = next_edge(edge)
    return latest


@helper
def run_through(
    model: Model, frog: Frogs, direction: int, timed: int, ends: Floats, free: Floats
) -> float:
    """Start every task but the first `timed` as early as may be, and return the last end.

    `free` holds when each machine may begin, and then when it has finished.
    """
    (order, machines), tasks = frog, len(frog.orders)
    for index in range(timed, tasks):
        task = order[unsigned(tasks - 1 - index if direction else index)]
        machine = machines[task]
        ready = arrival(model, machines, ends, direction * tasks + task, machine)
        end = larger(free[machine], ready) + model.runtimes[task] * model.paces[machine]
        ends[task] = free[machine] = end
    last = 0.0
    for end in free:
        last = larger(last, end)
    return last


@helper
def fill(times: Floats, value: float) -> None:
    for index in range(len(times)):
        times[index] = value
