"""A search under way: the host's part, which is to keep the history and to see when all is over."""

import math
import warnings
from typing import Self

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning, InputError, MemoryLimitError
from biowarp.swarm import layout, ponds
from biowarp.swarm.layout import Record, Records
from biowarp.swarm.machine import Machine, machine_for
from biowarp.swarm.result import History, OptimizeResults
from biowarp.swarm.rules import rules_for
from biowarp.swarm.settings import Settings
from biowarp.swarm.space import Space
from biowarp.swarm.verdicts import verdicts
from biowarp.wording import counted, listed

_MOST_ROWS, _LEAST_ROWS, _MOST_ENTRIES = 4096, 32, 1 << 20  # of a history


class Search:
    def __init__(self, machine: Machine, history: Records) -> None:
        """The history holds earlier tallies, by row and pond."""
        self.machine = machine
        self.tallies = machine.fetch("tallies")
        self._rows = len(history)
        most_rows = _history_rows(len(self.tallies))
        self._history = np.empty((max(most_rows, self._rows + 1), len(self.tallies)), layout.TALLY)
        self._history[: self._rows] = history

    @classmethod
    def begun(
        cls, space: Space, settings: Settings, resources: Resources, workers: Workers
    ) -> Self:
        rules = rules_for(space, settings)
        shapes = ponds.changing_shapes(space.problems, len(space.free_variables), rules)
        _check_host_memory(space, rules, shapes, resources)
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
        success, messages = verdicts(state, has_value, is_a_point, rules["target"], was_stopped)
        rows = np.vstack([self.history, tallies]).T
        return OptimizeResults(
            np.where(has_value[:, None], self._whole(best_points), math.nan),
            np.where(has_value, tallies["best"], math.nan),
            tallies["used"].copy(),
            state["round"] - 1,
            success,
            messages,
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
                pond["settled"] &= memeplex["best"] >= pond["best"] - pond["noise"]
                if memeplex["best"] < tally["best"]:
                    tally["best"], best_point[:] = memeplex["best"], point

    def _whole(self, free_points: Floats) -> Floats:
        points = self.machine.fetch("starts")
        points[:, self.machine.fetch("variables")] = free_points
        return points


def _history_rows(problems: int) -> int:
    return min(max(_MOST_ENTRIES // problems, _LEAST_ROWS), _MOST_ROWS)


def _check_host_memory(
    space: Space, rules: Records, shapes: ponds.Shapes, resources: Resources
) -> None:
    (problems, frogs, dimension), width = shapes["frogs"][0], space.lower.shape[1]
    # The results copy most of what is given, and the history twice.
    needed = 2 * ponds.bytes_of(ponds.given_shapes(problems, dimension, width, rules))
    needed += problems * (
        3 * _history_rows(problems) * layout.TALLY.itemsize + layout.POND.itemsize
    )
    on_gpu = resources.device.startswith("cuda")
    if not on_gpu:  # a step's points are gathered from their parts
        needed += ponds.bytes_of(shapes) + 2 * problems * frogs * (width + 2) * 8
    if needed > (available := resources.data_bytes(with_gpu=on_gpu)):
        raise MemoryLimitError(ponds.too_large(needed, available, "this machine"))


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
