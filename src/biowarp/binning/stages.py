"""The stages of a run: their progress and their seconds."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator

from biowarp.binning.machine import Machine, Report

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, the work done in it and its total, or 0 if that is unknown."""

COUNTING = "counting k-mers"
OVERLAPS = "joining overlaps"
NEIGHBOURS = "finding neighbours"
MERGING = "merging groups"
PROFILES = "profiling groups"
CLUSTERING = "clustering"
PLACING = "placing reads"


class Stages:
    def __init__(self, machine: Machine, progress: Progress) -> None:
        self.seconds: dict[str, float] = {}
        self._machine = machine
        self._progress = progress
        self._current = ""

    @contextlib.contextmanager
    def timed(self, stage: str) -> Iterator[Report]:
        """A stage may be entered once for each block of its work."""
        if stage != self._current:
            self._current = stage
            self._progress(stage, 0, 1)
        self._machine.wait()
        start = time.perf_counter()
        yield functools.partial(self._progress, stage)
        self._machine.wait()
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start
