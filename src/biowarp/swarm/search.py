"""A search under way: the host's part, which is to keep the history and to see when all is over."""

import math
import warnings
from typing import Self

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning, InputError
from biowarp.swarm import layout, ponds
from biowarp.swarm.layout import Record, Records
from biowarp.swarm.machine import Machine, machine_for
from biowarp.swarm.result import History, OptimizeResults
from biowarp.swarm.rules import rules_for
from biowarp.swarm.settings import Settings
from biowarp.swarm.space import Space
from biowarp.wording import counted, listed

_MOST_ROWS, _LEAST_ROWS, _MOST_ENTRIES = 4096, 32, 1 << 20  # of a history

_UNENDED = "The search has not ended."
_STOPPED = "The callback stopped the search."
_NO_VALUE = "The objective returned no finite value."
_AT_TARGET = "The target was reached."
_FIXED = "The bounds fix every variable."
_ENDINGS = {layout.OUT_OF_BUDGET: "All evaluations", layout.OUT_OF_RESTARTS: "All restarts"}


class Search:
    def __init__(self, machine: Machine, history: Records) -> None:
        """The history holds earlier tallies, by row and pond."""
        self.machine = machine
        self.tallies = machine.fetch("tallies")
        self._rows = len(history)
        most_rows = min(max(_MOST_ENTRIES // len(self.tallies), _LEAST_ROWS), _MOST_ROWS)
        self._history = np.empty((max(most_rows, self._rows + 1), len(self.tallies)), layout.TALLY)
        self._history[: self._rows] = history

    @classmethod
    def begun(
        cls, space: Space, settings: Settings, resources: Resources, workers: Workers
    ) -> Self:
        rules = rules_for(space, settings)
        shapes = ponds.changing_shapes(space.problems, len(space.free_variables), rules)
        arrays = ponds.given_arrays(space, rules) | ponds.first_state(space.problems, settings.seed)
        machine = machine_for(resources, workers, arrays, shapes)
        machine.review()
        return cls(machine, np.empty((0, space.problems), layout.TALLY))

    @property
    def history(self) -> Records:
        return self._history[: self._rows]

    @property
    def is_over(self) -> bool:
        return bool(self.tallies["ending"].all())

    def end_round(self) -> None:
        self.machine.review()
        before, self.tallies = self.tallies["best"], self.machine.fetch("tallies")
        if not (self.tallies["best"] < before).any():
            return
        for problem in np.flatnonzero(self.tallies["best"] == -math.inf)[:1]:
            point = self._whole(self.machine.fetch("best_points"))[problem]
            where = f" of problem {problem}" if len(before) > 1 else ""
            raise InputError(
                f"the objective{where} returned -inf at {point.tolist()}, "
                "so it has no minimum; return NaN or inf for a point that is not allowed"
            )
        if self._rows == len(self._history):  # older rows thin out
            kept = self._history[::2].copy()
            self._rows = len(kept)
            self._history[: self._rows] = kept
        self._history[self._rows] = self.tallies
        self._rows += 1

    def results(self, *, was_stopped: bool = False, within_round: bool = False) -> OptimizeResults:
        """So far. A problem without a finite value has NaN for its point and its value."""
        state, rules = self.machine.fetch("ponds"), self.machine.fetch("rules")[0]
        best_points, tallies = self.machine.fetch("best_points"), self.tallies.copy()
        if within_round:
            self._add_open_round(state[0], best_points[0], tallies[0])
        has_value = tallies["best"] < math.inf
        is_a_point = (self.machine.fetch("lower") == self.machine.fetch("upper")).all(axis=1)
        has_target = rules["target"] > -math.inf
        has_settled = (state["settled"] != 0) | is_a_point
        success = state["ending"] == layout.AT_TARGET if has_target else has_settled
        outcomes = zip(
            state["ending"].tolist(),
            has_value.tolist(),
            has_settled.tolist(),
            is_a_point.tolist(),
            strict=True,
        )
        rows = np.vstack([self.history, tallies]).T
        return OptimizeResults(
            np.where(has_value[:, None], self._whole(best_points), math.nan),
            np.where(has_value, tallies["best"], math.nan),
            tallies["used"].copy(),
            state["round"] - 1,
            success & has_value & (state["ending"] != layout.UNENDED),
            [_message(*outcome, has_target, was_stopped) for outcome in outcomes],
            self.machine.describe(),
            History(rows["used"].copy(), rows["best"].copy()),
        )

    def _add_open_round(self, pond: Record, best_point: Floats, tally: Record) -> None:
        """What the first pond's memeplexes have been told since it was last reviewed."""
        own_best_points = self.machine.fetch("own_best_points")[0]
        for memeplex, point in zip(
            self.machine.fetch("memeplexes")[0], own_best_points, strict=True
        ):
            if memeplex["round"] == pond["round"]:
                tally["used"] += memeplex["used"]
                if memeplex["best"] < tally["best"]:
                    tally["best"], best_point[:] = memeplex["best"], point

    def _whole(self, free_points: Floats) -> Floats:
        points = self.machine.fetch("starts")
        points[:, self.machine.fetch("variables")] = free_points
        return points


def with_values(results: OptimizeResults) -> OptimizeResults:
    """One problem without a finite value must not cost the others their results."""
    failed = np.flatnonzero(np.isnan(results.fun))
    if len(failed) == len(results):
        evaluations = counted(int(results.nfev.sum()), "evaluation")
        raise InputError(
            f"the objective returned no finite value in {evaluations}; check it, and that the "
            "bounds hold points where it is defined"
        )
    if len(failed):
        warnings.warn(
            f"the objective returned no finite value for {counted(len(failed), 'problem')}, "
            f"whose results are NaN: {listed(list(map(str, failed)))}",
            BiowarpWarning,
            stacklevel=4,
        )
    return results


def _message(
    ending: int,
    has_value: bool,
    has_settled: bool,
    is_a_point: bool,
    has_target: bool,
    was_stopped: bool,
) -> str:
    if ending == layout.UNENDED:
        return _STOPPED if was_stopped else _UNENDED
    if not has_value:
        return _NO_VALUE
    if ending == layout.AT_TARGET:
        return _AT_TARGET
    if is_a_point:
        return _FIXED
    if has_target:
        return f"{_ENDINGS[ending]} were used before the target was reached."
    if has_settled:
        return f"{_ENDINGS[ending]} were used, and the frogs converged on the best point found."
    return f"{_ENDINGS[ending]} were used before the frogs converged on the best point found."
