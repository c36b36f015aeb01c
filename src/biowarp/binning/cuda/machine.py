"""Launches the kernels, a thread for each item."""

from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from biowarp.binning.cuda.build import DEFINITIONS, SOURCE, THREADS
from biowarp.binning.machine import Array, Report
from biowarp.compute import cuda

_KEPT_FOR_TABLES_PERCENT = 25


class CudaMachine:
    """For use inside `gpu.active()`.

    An array that the GPU has no room for stays in the host's memory, where kernels reach it over
    the bus. The seed table, which takes most of the random reads, is cut into blocks instead.
    """

    shares_host_memory = False

    def __init__(self, gpu: cuda.Gpu) -> None:
        self._gpu = gpu
        self._module = gpu.module(SOURCE, DEFINITIONS)
        self._kernels: dict[str, cuda.Kernel] = {}
        self._granted = gpu.spare_memory() * 19 // 20

    def describe(self) -> str:
        return self._gpu.describe()

    def zeros(self, size: int, dtype: DTypeLike, *, table: bool = False) -> Array:
        array = self._empty(size, dtype, table)
        array.data.memset_async(0, array.nbytes)
        return array

    def put(self, array: NDArray[Any]) -> Array:
        on_device = self._empty(array.size, array.dtype, table=False)
        on_device.set(np.ascontiguousarray(array).reshape(-1))
        return on_device

    def get(self, array: Array) -> NDArray[Any]:
        return cuda.download(array)

    def run(
        self, step: str, items: int, *arguments: object, cost: int = 1, report: Report | None = None
    ) -> None:
        if step not in self._kernels:
            self._kernels[step] = cuda.Kernel(self._module, step)
        if items:
            wide = (
                np.int64(each) if isinstance(each, int) else each for each in (items, *arguments)
            )
            self._kernels[step].launch((-(-items // THREADS),), THREADS, *wide)

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()

    def spare_bytes(self) -> int:
        return max(self._granted - self._gpu.used_memory(), 0)

    def _empty(self, size: int, dtype: DTypeLike, table: bool) -> Array:
        byte_count = size * np.dtype(dtype).itemsize
        kept = (
            0 if table or byte_count < 1 << 16 else self._granted * _KEPT_FOR_TABLES_PERCENT // 100
        )
        if byte_count <= self.spare_bytes() - kept:
            try:
                return cupy.empty(size, dtype)
            except cupy.cuda.memory.OutOfMemoryError:
                pass  # the free memory lies in pieces
        return cuda.empty_on_host(size, dtype)
