"""Lays programs and their jobs out for one launch."""

from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import NDArray

from biowarp.compute import cuda
from biowarp.compute.arrays import Int32s, Int64s, offsets_of
from biowarp.inference.planning.program import Program

_ALIGNMENT = 256
_COUNTER_BYTES = 256

JOB = np.dtype(
    [
        ("code", np.int64, 11),
        *(
            (name, np.int64)
            for name in (
                *("tasks", "common", "own", "common_scales", "own_scales", "counters"),
                *("step_count", "leaf_count", "scope_width", "task_count"),
                *("first_case", "last_case", "lanes", "batched"),
            )
        ),
    ]
)
"""The struct of job.cuh."""


class Packed(NamedTuple):
    """A program's arrays and then its tasks, end to end."""

    content: NDArray[np.uint8]
    job: NDArray[Any]
    """One record, whose pointers are offsets: into the content, or into the program's arena."""
    arena_bytes: int


def aligned(byte_count: int) -> int:
    return -(-byte_count // _ALIGNMENT) * _ALIGNMENT


def packed(program: Program, tasks: Int32s, item_bytes: int) -> Packed:
    """As a job for what all cases have in common."""
    code, outline = program.code, program.outline
    arrays = [*code, tasks]
    starts = offsets_of(np.array([aligned(array.nbytes) for array in arrays])).tolist()
    content = np.empty(starts[-1], np.uint8)
    for array, start in zip(arrays, starts, strict=False):
        content[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)
    entries = aligned(outline.schedule.common_entries * item_bytes)
    counts = len(code.steps), len(code.leaves), code.scopes.shape[1], len(tasks)
    job = np.array([(starts[:-2], starts[-2], 0, 0, entries, 0, 0, *counts, 0, 1, 1, False)], JOB)
    return Packed(content, job, entries + aligned(8 * len(outline.tensors.sizes)))


def placed(programs: list[Packed]) -> tuple[NDArray[Any], list[cuda.DeviceArray]]:
    """Their jobs, with real pointers, and the memory that those point into."""
    contents = offsets_of(np.array([len(each.content) for each in programs]))
    arenas = offsets_of(np.array([each.arena_bytes for each in programs]))
    content = cuda.upload(np.concatenate([each.content for each in programs]))
    arena = cupy.empty(int(arenas[-1]), np.uint8)
    jobs = np.frombuffer(bytearray().join(each.job.tobytes() for each in programs), JOB)
    jobs["code"] += content.data.ptr + contents[:-1, None]
    jobs["tasks"] += content.data.ptr + contents[:-1]
    for field in ("common", "common_scales"):
        jobs[field] += arena.data.ptr + arenas[:-1]
    return jobs, [content, arena]


def launch(
    kernel: cuda.Kernel, threads: int, jobs: NDArray[Any], crews: Int64s, *arguments: object
) -> list[cuda.DeviceArray]:
    """`crews` has the number of blocks for each job. Keep what this returns until the launch ends."""
    counters = zeros(len(jobs) * _COUNTER_BYTES, np.uint8)
    jobs["counters"] = counters.data.ptr + _COUNTER_BYTES * np.arange(len(jobs))
    job_of_block = np.repeat(np.arange(len(jobs), dtype=np.int32), crews)
    given = [cuda.upload(jobs), cuda.upload(job_of_block)]
    kernel.launch((len(job_of_block),), threads, *given, *arguments)
    return [counters, *given]


def zeros(shape: int | tuple[int, ...], dtype: type[np.generic]) -> cuda.DeviceArray:
    array = cupy.empty(shape, dtype)
    if array.nbytes:
        array.data.memset_async(0, array.nbytes)
    return array
