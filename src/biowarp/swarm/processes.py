"""Evaluating a Python objective in other processes."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.limits import granted_cpus
from biowarp.errors import InputError, OptionError, checked_count
from biowarp.swarm.machine import Trials
from biowarp.swarm.objectives import Objective

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_TASKS_PER_WORKER = 4  # so that a slow point holds up few others
_WATCH_SECONDS = 1

_resident: list[Objective] = []  # in a worker, which is sent the objective and its data only once


def checked_workers(workers: int | Map, objective: Objective) -> int | Map:
    if not callable(workers):
        workers = (
            granted_cpus()
            if workers == -1
            else checked_count("workers, unless -1,", workers, 1, 4096)
        )
    if workers != 1 and objective.kind != "point":
        raise OptionError("workers are for an objective of one point, not a vectorised or CUDA one")
    return workers


@contextlib.contextmanager
def evaluation_by(workers: int | Map, objective: Objective) -> Iterator[Callable[[Trials], Floats]]:
    if callable(workers):
        yield functools.partial(_mapped, workers, objective)
        return
    # Unlike multiprocessing, loky takes lambdas, and scripts that lack a __main__ guard.
    import loky

    pool = loky.ProcessPoolExecutor(
        workers, initializer=_move_in, initargs=(objective, os.getpid())
    )

    def evaluate(trials: Trials) -> Floats:
        tasks = min(_TASKS_PER_WORKER * workers, len(trials.points))
        return np.concatenate(list(pool.map(_evaluate_resident, trials.in_parts(tasks))))

    try:
        yield evaluate
    finally:
        pool.shutdown(kill_workers=True)


def _move_in(objective: Objective, parent: int) -> None:
    _resident.append(objective)
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _evaluate_resident(trials: Trials) -> Floats:
    return _resident[0].of_points(trials)


def _evaluate_pair(objective: Objective, pair: tuple[Floats, int]) -> float:
    try:
        return objective.of_point(*pair)
    except StopIteration as error:  # a map would end on it without a word
        raise RuntimeError("the objective raised StopIteration") from error


def _mapped(map_like: Map, objective: Objective, trials: Trials) -> Floats:
    pairs = list(zip(trials.points, trials.problems.tolist(), strict=True))
    values = np.array(list(map_like(functools.partial(_evaluate_pair, objective), pairs)), float)
    if values.shape != (len(pairs),):
        raise InputError(f"workers gave {len(values):,} values for {len(pairs):,} points")
    return values
