"""Call a kernel of binning on a `machine`."""

import numpy as np


def run(machine, step, items, *arguments):
    """At a cost that cuts even a few items into several tasks."""
    machine.run(step, items, *arguments, cost=10_000)


def put(machine, values, dtype=np.int64):
    return machine.put(np.array(values, dtype))
