"""A frog's leap toward a better one."""

import numpy as np

from biowarp.compute.arrays import Flags, Int64s
from biowarp.compute.jit import kernel
from biowarp.scheduling.search.model import Frogs


def leap(frogs: Frogs, pond: Frogs, rows: Int64s, leaders: Int64s, stretches: Int64s) -> None:
    """Each of the rows of `frogs` becomes that row of the pond, changed toward its leader there.

    It keeps its list up to the stretch, fills the stretch with the leader's next tasks, on the
    leader's machines, and ends with the rest in its own order. Each part takes the first unlisted
    tasks of a valid list, so parents stay before their children.
    """
    _leap(frogs, pond, rows, leaders, stretches, np.empty(pond.orders.shape[1], np.bool_))


@kernel
def _leap(
    frogs: Frogs, pond: Frogs, rows: Int64s, leaders: Int64s, stretches: Int64s, listed: Flags
) -> None:
    tasks = len(listed)
    for index in range(len(rows)):
        row, place = rows[index], 0
        for task in range(tasks):
            listed[task] = False
        for part in range(3):
            source = leaders[index] if part == 1 else row
            stop = stretches[index, part] if part < 2 else tasks
            for task in pond.orders[source]:
                if place < stop and not listed[task]:
                    listed[task], frogs.orders[row, place] = True, task
                    frogs.machines[row, task] = pond.machines[source, task]
                    place += 1
