"""Ponds in the host's memory. Threads take runs of memeplexes, which never wait for each other."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, Int64s, offsets_of
from biowarp.compute.threads import Workers
from biowarp.swarm.cpu import review, steps
from biowarp.swarm.layout import Ponds
from biowarp.swarm.machine import Trials
from biowarp.swarm.ponds import Arrays, Shapes
from biowarp.wording import counted

Item = TypeVar("Item")
Result = TypeVar("Result")

# The coordinates in a task's step: enough to hide Python's part, and few enough for the cache.
_LEAST_COORDINATES, _MOST_COORDINATES = 1 << 12, 1 << 15


class CpuMachine:
    def __init__(self, workers: Workers, arrays: Arrays, shapes: Shapes) -> None:
        zeros = {name: np.zeros(*shape) for name, shape in shapes.items() if name not in arrays}
        self.state = state = Ponds(**arrays, **zeros)
        self._workers = workers
        problems, capacity, dimension = state.frogs.shape
        slots, [rules] = state.memeplexes.shape[1], state.rules
        # A pond that grows is not split, since its memeplexes come and go.
        grain = 1 if rules["fixed_count"] else slots
        coordinates = int(rules["fixed_size"] or rules["first_size"]) * dimension
        grains = workers.task_size(
            problems * slots // grain,
            -(-_LEAST_COORDINATES // coordinates),
            -(-_MOST_COORDINATES // coordinates),
        )
        self.runs = _runs(problems * slots, grains * grain)
        self._pond_runs = _runs(problems, -(-grains * grain // slots))
        self._buffer_rows = len(self.runs[0]) // grain * -(-capacity * grain // slots)
        self._own = threading.local()

    def describe(self) -> str:
        return f"cpu ({counted(self._workers.threads, 'thread')})"

    def fetch(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = getattr(self.state, name)
        return array.copy()

    def propose(self) -> Trials:
        if len(self.runs) == 1:
            return self._propose(self.runs[0])
        return Trials(*map(np.concatenate, zip(*self.over_runs(self._propose), strict=True)))

    def learn(self, values: Floats) -> None:
        if len(self.runs) == 1:
            steps.learn(self.state, 0, self.runs[0].stop, values)
            return
        offsets = offsets_of(self.state.memeplexes["proposed"].ravel())
        self.over_runs(
            lambda run: steps.learn(self.state, run.start, run.stop, values[offsets[run.start] :])
        )

    def review(self) -> None:
        self._map(lambda run: review.review(self.state, run.start, run.stop), self._pond_runs)

    def over_runs(self, task: Callable[[range], Result]) -> Iterable[Result]:
        return self._map(task, self.runs)

    def buffers(self) -> tuple[Floats, Int64s, Floats]:
        """This thread's room for the points, problems and values of a run's step."""
        if not hasattr(self._own, "buffers"):
            rows, width = self._buffer_rows, self.state.starts.shape[1]
            self._own.buffers = np.empty((rows, width)), np.empty(rows, np.int64), np.empty(rows)
        buffers: tuple[Floats, Int64s, Floats] = self._own.buffers
        return buffers

    def _propose(self, run: range) -> Trials:
        points, problems, _ = self.buffers()
        count = steps.propose(self.state, run.start, run.stop, points, problems)
        return Trials(points[:count].copy(), problems[:count].copy())

    def _map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterable[Result]:
        is_shared = len(items) > 1 and self._workers.threads > 1
        return list(self._workers.map(task, items) if is_shared else map(task, items))


def _runs(count: int, length: int) -> list[range]:
    return [range(start, min(start + length, count)) for start in range(0, count, length)]
