"""A population in host memory, bred by the workers."""

import threading
from collections.abc import Sequence
from functools import partial

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.cpu import breeding
from biowarp.multiple.annealing.cpu.scratch import Scratch, new_scratch
from biowarp.multiple.annealing.layout import FITNESS, WIDTH, Individuals, Problem, Round
from biowarp.multiple.annealing.plan import Plan
from biowarp.multiple.annealing.population import Individual
from biowarp.multiple.library import Library

_TASK_WORK = 1 << 19
"""Less work than this is not worth a task of its own."""


class CpuPopulation:
    def __init__(self, plan: Plan, library: Library, workers: Workers) -> None:
        self._plan, self._workers = plan, workers
        self._problem = Problem(plan.family.offsets, library.starts, library.entries)
        self._count = len(plan.individuals)

    def start(self, guides: Int32s, widest: int) -> Int64s:
        self._guides, self._widest, self._local = guides, widest, threading.local()
        self._parents, self._children = self._new_individuals(), self._new_individuals()
        self._workers.run(self._start_rows, self._tasks(2 * self._plan.entry_count))
        vitals: Int64s = self._parents.vitals[:-1].copy()
        return vitals

    def breed(self, rounds: Sequence[Round]) -> Int64s:
        fitness = np.empty((len(rounds), self._count), np.int64)
        tasks = self._tasks(self._plan.rules.quota)
        for index, now in enumerate(rounds):
            self._workers.run(partial(self._breed_rows, now), tasks)
            self._parents, self._children = self._children, self._parents
            fitness[index] = self._parents.vitals[:-1, FITNESS]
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
        step = max(len(columns) * 8 * _TASK_WORK // max(self._plan.entry_count, 1), 1)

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

    def _tasks(self, work_of_row: int) -> list[range]:
        step = max(_TASK_WORK // max(work_of_row, 1), 1)
        return [range(at, min(at + step, self._count)) for at in range(0, self._count, step)]

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            family = self._plan.family
            self._local.scratch = new_scratch(len(family), len(family.residues), self._widest)
        scratch: Scratch = self._local.scratch
        return scratch

    def _start_rows(self, rows: range) -> None:
        for row in rows:
            columns, scores, vitals = (array[row] for array in self._parents)
            vitals[WIDTH] = breeding.start(
                self._problem, self._plan.rules, self._guides[row], columns, scores, self._scratch()
            )
            if vitals[WIDTH]:
                scores[:] = 0
                breeding.add_scores(self._problem, columns, 0, len(columns), scores)
                vitals[FITNESS] = scores.sum()

    def _breed_rows(self, now: Round, rows: range) -> None:
        plan = self._plan
        breeding.breed(
            self._problem, plan.rules, now, plan.recipes, plan.islands, self._guides,
            self._parents, self._children, rows.start, rows.stop, self._scratch(),
        )  # fmt: skip
