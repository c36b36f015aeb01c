"""Placing sequences on profiles with an NVIDIA GPU, in the current stream. See place.cu."""

import cupy
import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, offsets_of, spans
from biowarp.compute.cuda import DeviceArray, Gpu, Kernel, download, upload
from biowarp.compute.jit import kernel
from biowarp.multiple.large.cuda_build import PLACE, scratch_bytes
from biowarp.multiple.large.layout import LANES, Models
from biowarp.multiple.large.pool import Pool

_SHARE_OF_MEMORY = 4  # other families run too
_MOST_SCRATCH_BYTES = 16 << 30  # bounds the time that Ctrl-C waits for a launch
_JOB = np.dtype(
    [(name, np.int64) for name in ("start", "model", "scratch")]
    + [(name, np.int32) for name in ("length", "depth")]
)


class CudaPlacer:
    def __init__(self, pool: Pool, gpu: Gpu) -> None:
        self._pool, self._gpu = pool, gpu
        self._kernel = Kernel(gpu.module(*PLACE), "place")
        self._allowance = min(gpu.spare_memory() // _SHARE_OF_MEMORY, _MOST_SCRATCH_BYTES)

    def place(self, models: Models, members: Int32s) -> None:
        if not len(members):
            return
        pool, numbers = self._pool, upload(models.numbers)
        # A launch lasts as long as its longest sequence, so outliers share one.
        members = members[np.argsort(-np.frexp(pool.lengths[members])[1], kind="stable")]
        groups, lengths = pool.groups[members], pool.lengths[members]
        ends = offsets_of(scratch_bytes(lengths, models.depths[groups] * np.int64(LANES)))
        batches = list(spans(ends, self._allowance))
        scratch = cupy.empty(max(ends[stop] - ends[first] for first, stop in batches), np.uint8)
        for first, stop in batches:
            part = slice(first, stop)
            jobs = np.empty(stop - first, _JOB)
            jobs["length"], jobs["start"] = lengths[part], offsets_of(lengths[part])[:-1]
            jobs["model"], jobs["depth"] = models.starts[groups[part]], models.depths[groups[part]]
            jobs["scratch"] = ends[part] - ends[first]
            self._run(jobs, pool.offsets[members[part]], numbers, scratch)

    def _run(
        self, jobs: np.ndarray, homes: Int64s, numbers: DeviceArray, scratch: DeviceArray
    ) -> None:
        pool, starts, lengths = self._pool, jobs["start"].copy(), jobs["length"].astype(np.int64)
        letters = np.empty(lengths.sum(), np.uint8)
        _copy_runs(pool.letters, homes, letters, starts, lengths)
        places, sureness = cupy.empty(len(letters), np.int32), cupy.empty(len(letters), np.uint8)
        inputs = upload(jobs), upload(letters), numbers, pool.alphabet.known + 1
        self._kernel.launch((len(jobs),), LANES, *inputs, scratch, places, sureness)
        for found, kept in ((places, pool.places), (sureness, pool.sureness)):
            size, source = kept.itemsize, download(found).view(np.uint8)
            _copy_runs(source, size * starts, kept.view(np.uint8), size * homes, size * lengths)


@kernel
def _copy_runs(
    source: Bytes, source_starts: Int64s, target: Bytes, target_starts: Int64s, lengths: Int64s
) -> None:
    for run in range(len(lengths)):
        taken, given = source[source_starts[run] :], target[target_starts[run] :]
        for at in range(lengths[run]):
            given[at] = taken[at]
