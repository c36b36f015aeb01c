"""Ponds that stay on the GPU. The host reads only their tallies, to know when to stop."""

import functools
import math
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from biowarp.compute import cuda
from biowarp.compute.arrays import offsets_of
from biowarp.errors import MemoryLimitError
from biowarp.swarm.cuda import build
from biowarp.swarm.cuda.arguments import on_device
from biowarp.swarm.machine import Trials
from biowarp.swarm.objectives import Objective
from biowarp.swarm.ponds import Arrays, Shapes, bytes_of, shapes_of, too_large

_WARP = 32
_ALIGNMENT = 256
_COORDINATES_PER_THREAD = 8
_KERNELS = "propose_trials place_trials gather_trials learn_values review"
_SHUFFLE_KERNELS = "sort_runs merge_runs deal take_dealt"


def _loaded(cubin: bytes) -> Any:
    module = cupy.cuda.Module()
    module.load(cubin)
    return module


@functools.lru_cache(maxsize=32)
def _fused_kernel(gpu_index: int, cubin: bytes) -> cuda.Kernel:
    return cuda.Kernel(_loaded(cubin), "run_round")


@functools.cache
def _kernels_of(gpu_index: int, capability: int) -> dict[str, cuda.Kernel]:
    module = _loaded(build.compile_ponds(capability))
    return {name: cuda.Kernel(module, name) for name in f"{_KERNELS} {_SHUFFLE_KERNELS}".split()}


def _placed(shapes: Shapes, arrays: Arrays) -> dict[str, cuda.DeviceArray]:
    """As bytes in one allocation, since each costs as much as several steps."""
    sizes = [math.prod(shape) * dtype.itemsize for shape, dtype in shapes.values()]
    starts = (offsets_of(-(-np.array(sizes) // _ALIGNMENT)) * _ALIGNMENT).tolist()
    memory = cupy.zeros(starts[-1], np.uint8)
    placed = {
        name: memory[start : start + size]
        for name, start, size in zip(shapes, starts, sizes, strict=False)
    }
    for name, array in arrays.items():
        if array.size:
            placed[name].set(np.ravel(array).view(np.uint8))
    return placed


class CudaMachine:
    def __init__(self, gpu: cuda.Gpu, arrays: Arrays, shapes: Shapes) -> None:
        self._gpu = gpu
        problems, capacity, dimension = shapes["frogs"][0]
        _, shaped_slots, shape_rows, _ = shapes["shapes"][0]
        slots, width = shapes["memeplexes"][0][1], arrays["starts"].shape[1]
        axes = np.full(width, -1, np.int32)
        axes[arrays["variables"]] = np.arange(dimension)
        arrays = arrays | {"axes": axes}
        self._shapes = shapes | shapes_of(arrays)
        with gpu.active():
            if (needed := bytes_of(self._shapes)) > gpu.spare_memory():
                raise MemoryLimitError(too_large(needed, gpu.spare_memory(), gpu.describe()))
            self._arrays = _placed(self._shapes, arrays)
            self._offsets = cupy.empty(problems * slots + 1, np.int64)
            self._kernels = _kernels_of(gpu.index, gpu.capability)
        pointers = (self._arrays[name].data.ptr for name in build.POINTERS)
        sizes = problems, dimension, width, capacity, slots, shaped_slots, shape_rows
        self._state = cuda.by_value((*pointers, *sizes), build.STATE)
        self._problems, self._capacity, self._blocks = problems, capacity, problems * slots
        self._dimension, self._width = dimension, width
        [rules] = arrays["rules"]
        size = int(rules["fixed_size"] or rules["first_size"])
        wanted = max(size, size * dimension // _COORDINATES_PER_THREAD, _WARP)
        self._threads = min(1 << (wanted - 1).bit_length(), build.MOST_THREADS)
        self._are_placed = False

    def describe(self) -> str:
        return self._gpu.describe()

    def fetch(self, name: str) -> NDArray[Any]:
        shape, dtype = self._shapes[name]
        with self._gpu.active():
            return cuda.download(self._arrays[name]).view(dtype).reshape(shape)

    def propose(self) -> Trials:
        with self._gpu.active():
            return Trials(*map(cuda.download, self._propose()))

    def learn(self, values: NDArray[np.float64]) -> None:
        with self._gpu.active():
            self._learn(cuda.upload(values))

    def review(self) -> None:
        threads = build.MOST_THREADS
        with self._gpu.active():
            self._launch("review", -(-self._problems * _WARP // threads), threads)
            runs = -(-self._capacity // build.SORTED_RUN)
            self._launch("sort_runs", self._problems * runs, threads)
            order, spare = self._arrays["order"], self._arrays["spare_order"]
            for doubling in range((runs - 1).bit_length()):
                blocks = self._blocks_for(self._capacity)
                self._launch(
                    "merge_runs", blocks, threads, build.SORTED_RUN << doubling, order, spare
                )
                order, spare = spare, order
            blocks = self._blocks_for(self._capacity * self._dimension)
            self._launch("deal", blocks, threads, order)
            self._launch("take_dealt", blocks, threads)

    def round_with_arrays(self, objective: Objective) -> Callable[[], None]:
        """For an objective that takes CuPy arrays."""

        def run_round() -> None:
            with self._gpu.active():
                while len((trials := self._propose()).points):
                    self._learn(objective.of_columns(trials, cupy))

        return run_round

    def round_with_source(self, objective: Objective) -> Callable[[], None]:
        with self._gpu.active():
            arguments = on_device(objective.args, self._gpu.index)
            cubin = build.compile_fused(
                objective.func,
                tuple(arguments.types),
                takes_problem=objective.takes_problem,
                dimension=self._dimension,
                width=self._width,
                threads=self._threads,
                capability=self._gpu.capability,
            )
            kernel = _fused_kernel(self._gpu.index, cubin)

        def run_round() -> None:
            with self._gpu.active():
                kernel.launch((self._blocks,), self._threads, self._state, arguments.record)

        return run_round

    def _launch(self, name: str, blocks: int, threads: int, *arguments: object) -> None:
        self._kernels[name].launch((blocks,), threads, self._state, *arguments)

    def _blocks_for(self, items_in_pond: int) -> int:
        filling = -(-8 * self._gpu.multiprocessors // self._problems)
        return self._problems * min(filling, -(-items_in_pond // build.MOST_THREADS))

    def _place(self) -> None:
        self._launch("place_trials", 1, build.MOST_THREADS, self._offsets)
        self._are_placed = True

    def _propose(self) -> Trials:
        self._launch("propose_trials", self._blocks, self._threads)
        self._place()
        count = int(cuda.download(self._offsets[-1:])[0])
        trials = Trials(cupy.empty((count, self._width)), cupy.empty(count, np.int64))
        if count:
            self._launch("gather_trials", self._blocks, self._threads, self._offsets, *trials)
        return trials

    def _learn(self, values: cuda.DeviceArray) -> None:
        if not self._are_placed:  # the points were proposed before the state was saved
            self._place()
        self._launch("learn_values", self._blocks, self._threads, self._offsets, values)
