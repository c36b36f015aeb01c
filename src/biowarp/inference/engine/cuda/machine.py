"""Shares the GPU among cases, among the messages that are ready, and within each message."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cupy
import numpy as np

from biowarp.compute import cuda
from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.threads import Workers
from biowarp.inference.engine.arithmetic import RANGES, Inputs, Outcome, Range
from biowarp.inference.engine.cuda import build, jobs
from biowarp.inference.engine.machine import Advance
from biowarp.inference.engine.tasks import Grain, tasks_of
from biowarp.inference.planning.program import Program
from biowarp.inference.planning.target import MOST_GPU_JOBS
from biowarp.inference.planning.tree import cost_of

_LEAST_TASK_WORK, _MOST_TASK_WORK = 1 << 6, 1 << 20
_TASKS_PER_BLOCK = 2  # in a wave
_COST_WORTH_A_BLOCK = 1 << 14
_COST_OF_A_LAUNCH = 1e11  # a fraction of a second, so that progress shows and Ctrl-C is heard
_ROOMY_ARENAS_BYTES = 4 << 30  # more are made only if these would leave blocks waiting for work
_MOST_CASE_BYTES = 1 << 28  # of inputs and results at once
_COST_PER_BLOCK_AND_WAVE = 1 << 15


class _OnDevice(NamedTuple):
    """The inputs and the outcome of some cases."""

    inputs: list[cuda.DeviceArray]
    outcome: list[cuda.DeviceArray]
    record: cuda.DeviceArray
    """The struct Cases of job.cuh."""


class CudaMachine:
    def __init__(self, gpu: cuda.Gpu, threads: int, blocks: int | None = None) -> None:
        """`threads` plan the cases' own trees. Fewer `blocks` leave part of the GPU idle."""
        self._gpu, self._threads = gpu, threads
        self._blocks = blocks or gpu.multiprocessors * build.BLOCKS_PER_MULTIPROCESSOR
        self._kernels: dict[int, cuda.Kernel] = {}
        with gpu.active():
            self._memory = gpu.spare_memory() * 7 // 8

    def describe(self) -> str:
        return self._gpu.describe()

    def spare_bytes(self) -> int:
        return self._memory - self._case_bytes

    @property
    def _case_bytes(self) -> int:
        return min(self._memory // 8, _MOST_CASE_BYTES)

    def run(
        self, program: Program, inputs: Inputs, limits: Range, outcome: Outcome, advance: Advance
    ) -> None:
        outline, item_bytes = program.outline, _item_bytes(limits)
        cost = cost_of(outline.tree, 1.0)
        crew = int(min(self._blocks, 1 + cost / _COST_WORTH_A_BLOCK))
        with self._gpu.active():
            values = cuda.upload(inputs.values)
            common, _memory = jobs.placed([jobs.packed(program, _tasks(program, crew), item_bytes)])
            cases = _uploaded(values, inputs.of(slice(1)), outcome.of(slice(1)))
            _running = self._launch(common, np.array([crew]), cases, limits)
            if not outline.problem.pattern.many:
                _download(cases, outcome)
                return advance(1)
            is_lost = cuda.download(cases.outcome[-1])[0]
            lanes = outline.shape.lanes
            sets = max(int(_COST_OF_A_LAUNCH / (cost * lanes)), 1)
            own = self._own_jobs(program, common, cost, -(-len(inputs.states) // lanes), item_bytes)
            sets = -(-sets // len(own.jobs)) * len(own.jobs)
            for part in self._parts(inputs, outcome, sets * lanes, lanes):
                cases = _uploaded(values, inputs.of(part), outcome.of(part))
                count = part.stop - part.start
                ends = -(-count // lanes) * np.arange(len(own.jobs) + 1) // len(own.jobs) * lanes
                own.jobs["first_case"], own.jobs["last_case"] = (
                    ends[:-1],
                    np.minimum(ends[1:], count),
                )
                busy = own.jobs[ends[:-1] < ends[1:]]
                crews = np.full(len(busy), max(min(self._blocks // len(busy), crew * lanes), 1))
                _running = self._launch(busy, crews, cases, limits)
                _download(cases, outcome.of(part))
                advance(count)
            outcome.lost[:] |= is_lost
        return None

    def run_each(
        self,
        program_for: Callable[[int], Program | None],
        inputs: Inputs,
        limits: Range,
        outcome: Outcome,
        advance: Advance,
    ) -> None:
        def prepared(case: int) -> tuple[int, jobs.Packed, int] | None:
            if not (program := program_for(case)):
                return None
            worth = 1 + cost_of(program.outline.tree, 1.0) / _COST_PER_BLOCK_AND_WAVE / 64
            crew = int(min(worth, self._blocks))
            return case, jobs.packed(program, _tasks(program, crew), _item_bytes(limits)), crew

        with self._gpu.active(), Workers(self._threads) as workers:
            values = cuda.upload(inputs.values)
            for part in self._parts(inputs, outcome, len(inputs.states), 1):
                cases = _uploaded(values, inputs.of(part), outcome.of(part))
                ready = filter(None, workers.map(prepared, range(part.start, part.stop)))
                for group in self._groups(ready):
                    numbers, programs, crews = zip(*group, strict=True)
                    # The stream's order keeps this memory from the next group until these end.
                    records, memory = jobs.placed(list(programs))
                    records["first_case"] = np.array(numbers) - part.start
                    records["last_case"] = records["first_case"] + 1
                    self._launch(records, np.array(crews), cases, limits)
                    del memory
                    advance(len(group))
                _download(cases, outcome.of(part))

    def _groups(
        self, ready: Iterator[tuple[int, jobs.Packed, int]]
    ) -> Iterator[list[tuple[int, jobs.Packed, int]]]:
        """As many programs as fill the GPU's blocks or its memory."""
        group: list[tuple[int, jobs.Packed, int]] = []
        used = blocks = 0
        for case, program, crew in ready:
            size = program.arena_bytes + len(program.content)
            if group and (blocks >= self._blocks or used + size > self.spare_bytes()):
                yield group
                group, used, blocks = [], 0, 0
            group.append((case, program, crew))
            used, blocks = used + size, blocks + crew
        if group:
            yield group

    def _own_jobs(
        self, program: Program, common: np.ndarray, cost: float, sets: int, item_bytes: int
    ) -> "_OwnJobs":
        """Arenas for as many sets of lanes as it takes to keep all blocks busy."""
        outline, lanes = program.outline, program.outline.shape.lanes
        entries = jobs.aligned(outline.schedule.own_entries * lanes * item_bytes)
        each = entries + jobs.aligned(8 * len(outline.tensors.sizes) * lanes)
        fitting = (self.spare_bytes() - outline.memory(item_bytes)[0]) // each
        waves = 1 + np.count_nonzero(np.diff(outline.schedule.waves))
        busying = int(self._blocks * waves * _COST_PER_BLOCK_AND_WAVE / (cost * lanes + 1)) + 1
        wanted = max(busying, _ROOMY_ARENAS_BYTES // each)
        most = max(min(sets, fitting, wanted, MOST_GPU_JOBS, self._blocks), 1)
        count = -(-sets // -(-sets // most))  # the fewest that take as many rounds
        tasks = _tasks(program, self._blocks // count, batched=True)
        arenas, tasks_on_device = cupy.empty(count * each, np.uint8), cuda.upload(tasks)
        records = np.repeat(common, count)
        records["tasks"], records["task_count"] = tasks_on_device.data.ptr, len(tasks)
        records["own"] = arenas.data.ptr + each * np.arange(count)
        records["own_scales"] = records["own"] + entries
        records["lanes"], records["batched"] = lanes, True
        return _OwnJobs(records, [arenas, tasks_on_device])

    def _parts(self, inputs: Inputs, outcome: Outcome, most: int, multiple: int) -> list[slice]:
        case_bytes = sum(array[:1].nbytes for array in (*inputs[1:], *outcome))
        size = min(most, max(self._case_bytes // case_bytes // multiple, 1) * multiple)
        ends = [*range(0, len(inputs.states), size), len(inputs.states)]
        return [slice(start, stop) for start, stop in itertools.pairwise(ends)]

    def _launch(
        self, records: np.ndarray, crews: Int64s, cases: _OnDevice, limits: Range
    ) -> object:
        item_bytes = _item_bytes(limits)
        if item_bytes not in self._kernels:
            module = self._gpu.module(build.SOURCE, build.definitions(item_bytes))
            self._kernels[item_bytes] = cuda.Kernel(module, "propagate")
        numbers = limits.top, limits.largest_shift, *map(np.float64, limits[2:])
        kernel = self._kernels[item_bytes]
        return jobs.launch(kernel, build.THREADS, records, crews, cases.record, *numbers)


class _OwnJobs(NamedTuple):
    jobs: np.ndarray
    memory: list[cuda.DeviceArray]


def _item_bytes(limits: Range) -> int:
    return 8 if limits.top == RANGES["float64"].top else 4


def _tasks(program: Program, crew: int, *, batched: bool = False) -> Int32s:
    warps = build.THREADS // program.outline.shape.width
    grain = Grain(
        build.TILE_COLUMNS, warps, _LEAST_TASK_WORK, _MOST_TASK_WORK, crew * _TASKS_PER_BLOCK
    )
    return tasks_of(program, grain, batched=batched)


def _uploaded(values: cuda.DeviceArray, inputs: Inputs, outcome: Outcome) -> _OnDevice:
    given = [values, cuda.upload(inputs.states), cuda.upload(inputs.likelihoods)]
    results = [cuda.upload(outcome.log2_totals)]
    results += [jobs.zeros(array.shape, array.dtype.type) for array in outcome[1:]]
    widths = inputs.states.shape[1], inputs.likelihoods.shape[1], outcome.probabilities.shape[1]
    record = np.array([*(array.data.ptr for array in (*given, *results)), *widths], np.int64)
    return _OnDevice(given, results, cuda.upload(record))


def _download(cases: _OnDevice, outcome: Outcome) -> None:
    cupy.cuda.get_current_stream().synchronize()
    for on_device, on_host in zip(cases.outcome, outcome, strict=True):
        if on_host.size:
            on_device.get(out=on_host)
