"""Runs the kernels on our threads."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from biowarp.binning.cpu import counting, joining, links, motifs, overlaps, points, profiles
from biowarp.binning.machine import Report
from biowarp.compute.threads import Workers
from biowarp.wording import counted

_MODULES = counting, overlaps, joining, links, profiles, motifs, points
_SHORTEST_TASK, _LONGEST_TASK = 300_000, 20_000_000  # nanoseconds


class CpuMachine:
    shares_host_memory = True

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def describe(self) -> str:
        return f"cpu ({counted(self._workers.threads, 'thread')})"

    def zeros(self, size: int, dtype: DTypeLike, *, table: bool = False) -> NDArray[Any]:
        return np.zeros(size, dtype)

    def put(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(array).reshape(-1)

    def get(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def run(
        self, step: str, items: int, *arguments: object, cost: int = 1, report: Report | None = None
    ) -> None:
        function = next(getattr(module, step) for module in _MODULES if hasattr(module, step))
        size = max(self._workers.task_size(items * cost, _SHORTEST_TASK, _LONGEST_TASK) // cost, 1)

        def task(start: int) -> int:
            stop = min(start + size, items)
            function(start, stop, *arguments)
            return stop

        for done in self._workers.map(task, range(0, items, size)):
            if report:
                report(done, items)

    def wait(self) -> None:
        pass

    def spare_bytes(self) -> int:
        return sys.maxsize
