"""Shares the work among threads: by cases where there are enough, and else within each message."""

import concurrent.futures
import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import CACHE_LINE, Int32s, Int64s, aligned_empty
from biowarp.compute.threads import Workers
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.cpu import worker
from biowarp.inference.engine.cpu.products import Arenas, Reals
from biowarp.inference.engine.cpu.worker import Job
from biowarp.inference.engine.machine import Advance
from biowarp.inference.engine.tasks import Grain, tasks_of
from biowarp.inference.planning.program import Program
from biowarp.inference.planning.target import Target
from biowarp.inference.planning.tree import cost_of
from biowarp.wording import counted

_COST_WORTH_A_THREAD = 3e6
_LEAST_TASK_WORK, _MOST_TASK_WORK = 1 << 11, 1 << 23
_TASKS_PER_THREAD = 3
_REPORT_SECONDS = 0.1
_CASES_AT_ONCE = 8


@dataclass(frozen=True)
class _Team:
    """The threads that work on one job share these."""

    job: Job
    tasks: Int32s
    arenas: Arenas
    counters: Int64s

    def cases_done(self) -> float:
        done = self.counters[worker.DONE] / len(self.tasks) * self.job.lanes
        return min(float(done), self.job.last_case - self.job.first_case)


class CpuMachine:
    def __init__(self, threads: int, memory: int) -> None:
        self._threads, self._memory = threads, memory

    def describe(self) -> str:
        return f"cpu ({counted(self._threads, 'thread')})"

    def spare_bytes(self) -> int:
        return self._memory

    def run(
        self, program: Program, inputs: Inputs, limits: Range, outcome: Outcome, advance: Advance
    ) -> None:
        outline, cases = program.outline, len(inputs.states)
        cost = cases * (cost_of(outline.tree, 1.0) + 100 * len(program.code.steps))
        threads = int(min(self._threads, 1 + cost / _COST_WORTH_A_THREAD))
        dtype, lanes = _real_type(program), outline.shape.lanes
        arenas = _common_arenas(program, aligned_empty(outline.schedule.common_entries, dtype))
        first = _team(Job(0, 1, 1, False), _tasks(program, threads, False), arenas)
        if not outline.problem.pattern.many:
            return _run_teams(program, [first], threads, inputs, limits, outcome, advance)
        _run_teams(program, [first], threads, inputs, limits, outcome, lambda _: None)
        outcome.lost[:] = outcome.lost[0]
        sets = -(-cases // lanes)
        count = Target(False, threads, arenas.common.itemsize, self._memory).arenas(outline, cases)
        crew = threads // count
        tasks, teams = _tasks(program, crew, True), []
        for team in range(count):
            start, stop = (min(sets * each // count * lanes, cases) for each in (team, team + 1))
            own = arenas._replace(
                own=aligned_empty(outline.schedule.own_entries * lanes, dtype),
                own_scales=np.empty(len(arenas.common_scales) * lanes, np.int32),
            )
            teams.append(_team(Job(start, stop, lanes, True), tasks, own))
        return _run_teams(program, teams, crew, inputs, limits, outcome, advance)

    def run_each(
        self,
        program_for: Callable[[int], Program | None],
        inputs: Inputs,
        limits: Range,
        outcome: Outcome,
        advance: Advance,
    ) -> None:
        own, stop = threading.local(), threading.Event()

        def run_some(cases: range) -> int:
            done = 0
            for case in itertools.takewhile(lambda _: not stop.is_set(), cases):
                if program := program_for(case):
                    entries = program.outline.schedule.common_entries
                    if len(getattr(own, "arena", ())) < entries:
                        own.arena = ()
                        own.arena = aligned_empty(entries, _real_type(program))
                    job, tasks = Job(case, case + 1, 1, False), _tasks(program, 1, False)
                    team = _team(job, tasks, _common_arenas(program, own.arena))
                    _work(program, team, inputs, limits, outcome, stop.is_set)
                    done += 1
            return done

        cases = range(len(inputs.states))
        with Workers(self._threads) as workers:
            size = workers.task_size(len(cases), 1, _CASES_AT_ONCE)
            try:
                for done in workers.map(run_some, (cases[at : at + size] for at in cases[::size])):
                    advance(done)
            finally:
                stop.set()


def _real_type(program: Program) -> type[np.floating]:
    return np.float64 if CACHE_LINE // program.outline.shape.width == 8 else np.float32


def _common_arenas(program: Program, memory: Reals) -> Arenas:
    scales = np.empty(2 * len(program.outline.tensors.sizes), np.int32)
    return Arenas(memory, memory[:0], scales, scales[:0])


def _tasks(program: Program, crew: int, batched: bool) -> Int32s:
    least = _LEAST_TASK_WORK if crew > 1 else _MOST_TASK_WORK
    grain = Grain(0, 1, least, _MOST_TASK_WORK, crew * _TASKS_PER_THREAD)
    return tasks_of(program, grain, batched=batched)


def _team(job: Job, tasks: Int32s, arenas: Arenas) -> _Team:
    return _Team(job, tasks, arenas, np.zeros(worker.COUNTERS, np.int64))


def _work(
    program: Program,
    team: _Team,
    inputs: Inputs,
    limits: Range,
    outcome: Outcome,
    pause: Callable[[], bool | None],
) -> None:
    """Until the job is done, or `pause` says to stop."""
    spare = np.empty(2 * program.outline.shape.width, team.arenas.common.dtype)
    given = program.code, team.tasks, team.job, team.arenas, inputs, outcome, limits, team.counters
    ticket = worker.NO_TICKET
    while (ticket := worker.work(*given, spare, ticket)) != worker.FINISHED and not pause():
        if ticket != worker.NO_TICKET:
            time.sleep(0)  # the thread that it waits for may need this core


def _run_teams(
    program: Program,
    teams: list[_Team],
    crew: int,
    inputs: Inputs,
    limits: Range,
    outcome: Outcome,
    advance: Advance,
) -> None:
    reported = 0.0

    def report() -> None:
        nonlocal reported
        done = sum(team.cases_done() for team in teams)
        advance(done - reported)
        reported = done

    if len(teams) * crew == 1:
        _work(program, teams[0], inputs, limits, outcome, report)
        return report()
    stop = threading.Event()
    with Workers(len(teams) * crew) as workers:
        try:
            running = {
                workers.submit(_work, program, team, inputs, limits, outcome, stop.is_set)
                for team in teams * crew
            }
            while running:
                ended, running = concurrent.futures.wait(
                    running, _REPORT_SECONDS, concurrent.futures.FIRST_EXCEPTION
                )
                for thread in ended:
                    thread.result()
                report()
        finally:
            stop.set()
    return None
