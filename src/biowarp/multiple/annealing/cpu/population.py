"""A population in host memory, bred by the workers."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.cpu import breeding
from biowarp.multiple.annealing.cpu.scratch import new_scratch
from biowarp.multiple.annealing.layout import FITNESS, WIDTH, Individuals, Problem, Round
from biowarp.multiple.annealing.plan import Plan
from biowarp.multiple.annealing.population import Individual
from biowarp.multiple.library import Library

_LEAST_TASK_WORK, _MOST_TASK_WORK = 1 << 17, 1 << 25
_SUPPORT_TASK_ENTRIES = 1 << 20
_SMALL_GENERATION = 1 << 18
"""Generations with no more work than this stay on one worker, which spares the GIL."""

Runner = Callable[[Callable[[int], None], Sequence[int]], None]


class CpuPopulation:
    def __init__(self, plan: Plan, library: Library, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._problem = Problem(plan.family.offsets.copy(), library.starts, library.entries)
        self._count = len(plan.individuals)

    def start(self, guides: Int32s, widest: int) -> Int64s:
        self._guides, self._widest, self._local = guides, widest, threading.local()
        self._parents, self._children = self._new_individuals(), self._new_individuals()
        self._make_generation(Round(0, 0, 0), 2 * self._plan.entry_count, self._workers.run)
        vitals: Int64s = self._parents.vitals[:-1].copy()
        return vitals

    def breed(self, rounds: Sequence[Round]) -> Int64s:
        fitness = np.empty((len(rounds), self._count), np.int64)

        def make_all(run: Runner) -> None:
            for index, now in enumerate(rounds):
                self._make_generation(now, self._plan.rules.quota, run)
                fitness[index] = self._parents.vitals[:-1, FITNESS]

        if self._count * self._plan.rules.quota > _SMALL_GENERATION:
            make_all(self._workers.run)
        else:
            self._workers.run(make_all, [_run_once])
        return fitness

    def individual(self, row: int) -> Individual:
        columns, scores, vitals = self._parents
        return Individual(columns[row].copy(), scores[row, : vitals[row, WIDTH]].copy())

    def host(self, guest: Individual) -> None:
        columns, scores, vitals = self._parents
        columns[-1], scores[-1, : len(guest.scores)] = guest
        vitals[-1] = guest.scores.sum(), len(guest.scores)

    def support(self, columns: Int32s) -> Int64s:
        support = np.empty(len(columns), np.int64)
        step = max(len(columns) * _SUPPORT_TASK_ENTRIES // max(self._plan.entry_count, 1), 1)

        def fill(first: int) -> None:
            stop = min(first + step, len(columns))
            breeding.fill_support(self._problem, columns, first, stop, support)

        self._workers.run(fill, range(0, len(columns), step))
        return support

    def _new_individuals(self) -> Individuals:
        rows = self._count + 1
        return Individuals(
            np.empty((rows, len(self._plan.family.residues)), np.int32),
            np.zeros((rows, self._widest), np.int64),
            np.zeros((rows, 2), np.int64),
        )

    def _make_generation(self, now: Round, work_of_row: int, run: Runner) -> None:
        """In waves, each of one task for a thread, so that an interrupt leaves little running."""
        work_of_row = max(work_of_row, 1)
        wave = self._workers.threads * max(_MOST_TASK_WORK // work_of_row, 1)
        for first in range(0, self._count, wave):
            rows, next_row = min(wave, self._count - first), np.array([first], np.int64)
            tasks = min(self._workers.threads, rows, 1 + rows * work_of_row // _LEAST_TASK_WORK)
            run(partial(self._make_rows, now, next_row), [first + rows] * tasks)
        self._parents, self._children = self._children, self._parents

    def _make_rows(self, now: Round, next_row: Int64s, stop: int) -> None:
        plan, family = self._plan, self._plan.family
        if not hasattr(self._local, "scratch"):
            self._local.scratch = new_scratch(len(family), len(family.residues), self._widest)
        breeding.breed(
            self._problem, plan.scheme, plan.rules, now, plan.recipes, plan.islands, self._guides,
            self._parents, self._children, next_row, stop, *self._local.scratch,
        )  # fmt: skip


def _run_once(task: Callable[[int], None], items: Sequence[int]) -> None:
    """The first task takes all rows."""
    task(items[0])
