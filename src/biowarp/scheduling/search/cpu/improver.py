"""Jobs on the CPU's threads."""

import numpy as np

from biowarp.compute.threads import Workers
from biowarp.scheduling.search.cpu import annealing, sweeps
from biowarp.scheduling.search.jobs import Jobs, Rules
from biowarp.scheduling.search.model import Frogs, Model
from biowarp.wording import counted

_TASKS_TIMED_PER_CALL = 100_000  # makes the Python round a call negligible


class CpuImprover:
    on_gpu = False

    def __init__(self, model: Model, workers: Workers) -> None:
        self._model, self._workers = model, workers
        self.name = f"cpu ({counted(workers.threads, 'thread')})"
        self.stop = np.zeros(1, np.int64)

    def improve(self, frogs: Frogs, jobs: Jobs, rules: Rules) -> None:
        model, stop = self._model, self.stop
        longest = max(int(jobs["evaluations"].max(initial=0)), 1)
        size = -(-_TASKS_TIMED_PER_CALL // (longest * model.tasks))

        def improve_from(first: int) -> None:
            rows = slice(first, first + size)
            given = model, frogs.at(rows), jobs[rows], rules, stop
            if rules.by_sweeps:
                sweeps.improve(*given, sweeps.scratch_for(model))
            else:
                annealing.improve(*given, annealing.scratch_for(model))

        self._workers.run(improve_from, range(0, len(jobs), size))
