"""How hot each job starts and ends. No one heat suits all workflows, so each job draws its own."""

import math

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.scheduling.search.jobs import Jobs, Rules
from biowarp.scheduling.search.model import Model

# Heats are shares of what one average task adds to the value.
_SWEEPS_HOT, _SWEEPS_COLD = (0.01, 1.5), (0.0003, 0.003)
_ANNEALING_HOT, _ANNEALING_COLD = (0.003, 0.5), (0.0003, 0.003)
# For the time of an average task past the deadline, in the same unit.
_SOFT, _HARD = (3.0, 300.0), 1000.0


def fill_heats(jobs: Jobs, model: Model, rules: Rules, random: np.random.Generator) -> None:
    def between(limits: tuple[float, float]) -> Floats:
        return np.exp(random.uniform(math.log(limits[0]), math.log(limits[1]), len(jobs)))

    steps = np.maximum(jobs["evaluations"] - 1, 1)
    duration = float(model.runtimes.mean() / model.speeds.mean())
    if len(model.sizes):
        duration += min(float(model.sizes.mean() * model.lags.min()), duration)
    duration = duration or 1.0
    if rules.by_sweeps:
        unit, hot, cold = duration, between(_SWEEPS_HOT), between(_SWEEPS_COLD)
    else:
        unit = duration * (rules.makespan + rules.cost * float(model.prices.mean()))
        unit += rules.imbalance * min(model.machines / model.tasks, 1)
        hot, cold = between(_ANNEALING_HOT), between(_ANNEALING_COLD)
        soft = between(_SOFT)
        if not rules.makespan and not rules.cost:  # breaking ties: no detours past the deadline
            soft = soft * 1e12
        jobs["penalty"] = soft * unit / duration
        jobs["hardening"] = np.maximum(_HARD / soft, 1) ** (1 / steps)
    jobs["heat"], jobs["cooling"] = hot * unit, (cold / hot) ** (1 / steps)
