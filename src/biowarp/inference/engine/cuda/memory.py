"""Arrays that travel together, since each call into CUDA takes as long as a wave of messages."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from biowarp.compute import cuda
from biowarp.compute.arrays import Bytes
from biowarp.inference.engine.arithmetic import Inputs, Outcome

_ALIGNMENT = 256


def aligned(byte_count: int) -> int:
    return -(-byte_count // _ALIGNMENT) * _ALIGNMENT


def starts_of(arrays: Iterable[NDArray[Any]]) -> list[int]:
    """In bytes, if they lie end to end; and then their end."""
    return [0, *itertools.accumulate(aligned(array.nbytes) for array in arrays)]


def joined(arrays: Sequence[NDArray[Any]]) -> Bytes:
    starts = starts_of(arrays)
    content = np.empty(starts[-1], np.uint8)
    for array, start in zip(arrays, starts, strict=False):
        content[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)
    return content


class CasesOnDevice:
    """Some cases' inputs and outcome. `memory` starts with the struct Cases of job.cuh."""

    def __init__(self, values: cuda.DeviceArray, inputs: Inputs, blank: Outcome) -> None:
        self._values, self._outcome = values, blank
        record = np.empty(10, np.int64)
        given: list[NDArray[Any]] = [record, inputs.states, inputs.likelihoods, blank.log2_totals]
        starts = starts_of([*given, *blank.arrays[1:]])
        self.memory = cupy.empty(starts[-1], np.uint8)
        self._outcome_starts, sent = starts[len(given) - 1 : -1], starts[len(given)]
        record[:] = (
            values.data.ptr,
            *(self.memory.data.ptr + start for start in starts[1:-1]),
            *(each.shape[1] for each in (inputs.states, inputs.likelihoods, blank.probabilities)),
        )
        self.memory[:sent].set(joined(given))
        (self.memory.data + sent).memset_async(0, starts[-1] - sent)

    def download(self) -> None:
        """Into the blank outcome, once the launches have ended."""
        cupy.cuda.get_current_stream().synchronize()
        for array, start in zip(self._outcome.arrays, self._outcome_starts, strict=True):
            if array.size:
                assert array.flags.c_contiguous
                (self.memory.data + start).copy_to_host(array.ctypes.data, array.nbytes)
