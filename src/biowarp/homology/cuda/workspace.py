"""How a GPU's memory is shared between the targets and the work on them."""

import threading
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from biowarp.compute.cuda import DeviceArray, Gpu, unpooled_empty
from biowarp.errors import MemoryLimitError

_SMALLEST_BUDGET = 16 << 20
_SHARE_OF_FREE_MEMORY = 0.9
_BORDER_SHARE, _MOST_BORDER_BYTES = 0.35, 4 << 30
_RESULT_SHARE, _MOST_RESULT_BYTES = 0.09, 256 << 20
_RESULTS_AT_ONCE = 3.4  # a batch's numbers, its list of pairs, and the pool's fragments


class Workspace:
    """Shared by all scanners of one database on one GPU."""

    def __init__(self, gpu: Gpu, max_bytes: int | None = None, users: int = 1) -> None:
        """`users` share the GPU, and `max_bytes` of it, evenly."""
        with gpu.active():
            budget = int(gpu.free_memory() * _SHARE_OF_FREE_MEMORY)
            self._uploads = cupy.cuda.Stream(non_blocking=True)
        budget = min(budget, max_bytes or budget) // users
        if budget < _SMALLEST_BUDGET:
            raise MemoryLimitError(
                f"a search needs {_SMALLEST_BUDGET >> 20} MiB on {gpu.describe()}, but may use "
                f"only {budget >> 20} MiB"
            )
        self.border_bytes = min(int(budget * _BORDER_SHARE), _MOST_BORDER_BYTES)
        self.result_bytes = min(int(budget * _RESULT_SHARE), _MOST_RESULT_BYTES)
        """What one batch's arrays may take, besides the border."""
        pool_bytes = int(_RESULTS_AT_ONCE * self.result_bytes)
        self.target_bytes = budget - self.border_bytes - pool_bytes
        self.gpu = gpu.with_own_pool(pool_bytes if max_bytes else None)
        self.turn = threading.Lock()
        """One batch has arrays on the GPU at a time, while other threads finish theirs."""
        self._border: DeviceArray = None

    def border(self, byte_count: int) -> DeviceArray:
        """Scratch for the holder of `turn`, until its next call."""
        if byte_count > self.border_bytes:
            raise MemoryLimitError(
                f"the longest sequence needs {byte_count >> 20:,} MiB of working space on "
                f"{self.gpu.describe()}, where there is room for {self.border_bytes >> 20:,}; "
                "allow more GPU memory, or use --device cpu"
            )
        if self._border is None or len(self._border) < byte_count:
            self._border = None
            self._border = unpooled_empty(max(byte_count, 1), np.uint8)
        return self._border[: max(byte_count, 1)]

    def keep(self, array: NDArray[Any]) -> DeviceArray:
        """Upload an array that outlives a batch."""
        kept = unpooled_empty(len(array), array.dtype)
        self.fill(kept, array)
        return kept

    def fill(self, kept: DeviceArray, array: NDArray[Any]) -> None:
        """Copy while kernels go on running. No kernel may be using `kept`."""
        kept.set(np.ascontiguousarray(array), stream=self._uploads)
        self._uploads.synchronize()
