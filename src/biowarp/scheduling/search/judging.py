"""What a goal means in numbers, and the best timetable so far."""

import math

from biowarp.scheduling.problem import Goal, Measures, Timetable, Weights
from biowarp.scheduling.search.jobs import Rules
from biowarp.scheduling.search.listing import Placed
from biowarp.scheduling.search.model import ROUNDING, Frogs, Model
from biowarp.scheduling.search.timetables import clipped, timetable_of

_AT_THE_BOUND = 1 + 1e-9


def weights_of(goal: Goal) -> Weights:
    """A mix of the makespan alone is the makespan."""
    if goal.objective == "mix" and goal.weights and any(goal.weights[1:]):
        return Weights(*(weight / max(goal.weights) for weight in goal.weights))
    return Weights(0.0, 1.0, 0.0) if goal.objective == "cost" else Weights(1.0, 0.0, 0.0)


def rules_for(goal: Goal, model: Model, heft: Measures, bounds: Measures) -> Rules:
    weights = weights_of(goal)
    if any(weights[1:]):
        seconds = heft.makespan or 1.0
        cost = heft.cost or seconds * float(model.prices.sum()) or 1.0
        imbalance = max(heft.imbalance, 1.0)  # it grows with every machine that is left idle
        weights = Weights(
            weights.makespan / seconds, weights.cost / cost, weights.imbalance / imbalance
        )
    rules = Rules(*weights, forgiving(math.inf if goal.deadline is None else goal.deadline), 0.0)
    return rules._replace(enough=rules.value_of(bounds) * _AT_THE_BOUND)


def shortening(enough: float) -> Rules:
    return Rules(1.0, 0.0, 0.0, math.inf, enough)


def balancing(makespan: float, weight_of_cost: float = 0.0) -> Rules:
    return Rules(0.0, weight_of_cost, 1.0, forgiving(makespan), ROUNDING)


def forgiving(deadline: float) -> float:
    """Kernels round differently from a timetable, which is clipped by twice as much."""
    return deadline * (1 + ROUNDING / 2)


class Champion:
    """On time comes first, then the value. Ties go to balance, or for cost to the makespan."""

    def __init__(self, model: Model, rules: Rules, deadline: float | None) -> None:
        self._model, self._rules = model, rules
        self._deadline = math.inf if deadline is None else deadline
        self.timetable: Timetable
        self.frog: Frogs
        self.history: list[tuple[int, Measures]] = []

    @property
    def lateness(self) -> float:
        return self._standing(self.timetable.measures)[0]

    @property
    def at_the_bound(self) -> bool:
        return self._rules.is_enough(*self._standing(self.timetable.measures)[:2])

    def offer(self, timetable: Timetable, frog: Frogs, evaluations: int) -> None:
        timetable = self._rounded_to(timetable, self._deadline)
        if self.history:
            shortest = min(timetable.measures.makespan, self.timetable.measures.makespan)
            old = self._rounded_to(self.timetable, shortest)  # a tie's winner is never longer
            timetable = self._rounded_to(timetable, shortest)
            if not self._is_better(timetable.measures, old.measures):
                self.timetable, self.history[-1] = old, (self.history[-1][0], old.measures)
                return
        self.timetable, self.frog = timetable, frog
        if self.history and self.history[-1][0] == evaluations:
            self.history.pop()
        self.history.append((evaluations, timetable.measures))

    def _rounded_to(self, timetable: Timetable, limit: float) -> Timetable:
        if not limit < timetable.measures.makespan <= limit * (1 + ROUNDING):
            return timetable
        placed = Placed(timetable.machines, timetable.starts, timetable.ends)
        return timetable_of(self._model, clipped(placed, limit))

    def _standing(self, measures: Measures) -> tuple[float, ...]:
        lateness = max(measures.makespan - self._deadline, 0.0)
        ties = measures[::-1] if self._rules.makespan else measures
        return lateness, self._rules.value_of(measures), *ties

    def _is_better(self, new: Measures, old: Measures) -> bool:
        for one, other in zip(self._standing(new), self._standing(old), strict=True):
            if not math.isclose(one, other, rel_tol=ROUNDING / 2):
                return one < other
        return False
