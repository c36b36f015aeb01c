"""What the search found, joined with the names of tasks and machines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.scheduling.machines import Machines
from biowarp.scheduling.problem import Effort, Found, Goal
from biowarp.scheduling.records import MachineLoad, TaskSlot
from biowarp.scheduling.workflow import Workflow


@dataclass(frozen=True, eq=False)
class Outcome:
    workflow: Workflow
    machines: Machines
    goal: Goal
    effort: Effort
    found: Found

    @cached_property
    def order(self) -> Int64s:
        """By start. The sort is stable, so a parent stays first even if it takes no time."""
        return np.lexsort((self.found.best.ends, self.found.best.starts))

    @cached_property
    def slots(self) -> list[TaskSlot]:
        best, tasks, names = self.found.best, self.workflow.tasks, self.machines.names
        machines, starts, ends = best.machines.tolist(), best.starts.tolist(), best.ends.tolist()
        return [
            TaskSlot(tasks[task], names[machines[task]], starts[task], ends[task])
            for task in self.order.tolist()
        ]

    @cached_property
    def loads(self) -> list[MachineLoad]:
        queues: dict[str, list[TaskSlot]] = {name: [] for name in self.machines.names}
        for slot in self.slots:
            queues[slot.machine].append(slot)
        loads = []
        for name, price in zip(queues, self.machines.fleet.prices.tolist(), strict=True):
            slots = queues[name]
            start = slots[0].start if slots else 0.0
            end = max((slot.end for slot in slots), default=0.0)
            busy = sum((slot.end - slot.start for slot in slots), 0.0)
            cost = (end - start) * price / 3600
            loads.append(MachineLoad(name, len(slots), busy, start, end, cost))
        return loads
