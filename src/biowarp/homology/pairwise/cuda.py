"""One large region on a GPU, as a wavefront of tiles. See sweep.cu."""

import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cupy
import numpy as np

from biowarp.compute.arrays import Integers
from biowarp.compute.cuda import DeviceArray, Gpu, Kernel, upload
from biowarp.homology.pairwise.grid import (
    FIT,
    LOCAL,
    SEMI_GLOBAL,
    Advance,
    Best,
    Checkpoints,
    Region,
    Scheme,
    checkpoint_shapes,
    unreported,
)
from biowarp.sequences import alphabet

SOURCE = Path(__file__).with_name("sweep.cu")

_WARP = 32
_CELLS_BETWEEN_WAITS = 30_000_000_000  # bounds the queue that Ctrl-C has to wait for

_SWEEP = np.dtype(
    [(name, np.uint64) for name in ("query", "target", "gains", "tops", "lefts", "bests")]
    + [(name, np.int64) for name in ("rows", "columns", "step", "first_slant", "letter_count")]
    + [(name, np.int64) for name in ("open", "extend", "needs_last_row")]
)

# A kernel's allowance of shared memory is set for the whole process.
_LAUNCHING = threading.Lock()


class Build(NamedTuple):
    """The definitions of sweep.cu."""

    rows: int
    columns: int
    score_bytes: int
    gain_bytes: int

    @property
    def definitions(self) -> dict[str, int]:
        return {name.upper(): value for name, value in self._asdict().items()}

    def shared_memory(self, letters: int) -> int:
        """The size of a Tile."""
        cell_bytes = 2 if self.gain_bytes == 2 else self.score_bytes
        fixed = (self.rows + 2 * (self.columns + _WARP)) * cell_bytes + self.columns + 3 * _WARP
        return fixed + letters * _WARP * self.rows * self.gain_bytes


_PACKED, _SMALL_GAINS = Build(32, 512, 4, 2), Build(16, 512, 4, 1)
_LARGE_GAINS, _LARGE_SCORES = Build(8, 256, 4, 4), Build(8, 256, 8, 4)
_DPX_GENERATION = 90


def builds(generation: int) -> Iterator[tuple[Path, dict[str, int]]]:
    """Everything that NVRTC may be asked for."""
    for build in (_PACKED, _SMALL_GAINS, _LARGE_GAINS, _LARGE_SCORES):
        if build is not _PACKED or generation >= _DPX_GENERATION:
            yield SOURCE, build.definitions


class CudaSweeper:
    def __init__(self, scheme: Scheme, gpu: Gpu) -> None:
        self._scheme, self._gpu = scheme, gpu
        self.step_unit = math.lcm(scheme.side, _WARP * _PACKED.rows, _PACKED.columns)

    def sweep(self, region: Region, step: int, advance: Advance = unreported) -> Checkpoints:
        scheme, build = self._scheme, self._build_for(region)
        rows, columns, height = len(region.query), len(region.target), _WARP * build.rows
        strips, tiles_per_strip = -(-rows // height), -(-columns // build.columns)
        top_shape, left_shape = checkpoint_shapes(rows, columns, step)
        padded_left = np.zeros((strips * height, 2), region.left.dtype)
        padded_left[:rows] = region.left
        present = np.bincount(region.target, minlength=alphabet.SIZE) > 0
        renumbered = (np.cumsum(present) - 1).astype(np.uint8)[region.target]
        letters = int(present.sum())
        with _LAUNCHING, self._gpu.active():
            tops = cupy.empty(top_shape, region.top.dtype)
            lefts = cupy.empty((left_shape[0], *padded_left.shape), region.top.dtype)
            tops[0].set(region.top)
            lefts[0].set(padded_left)
            bests = cupy.zeros((strips * _WARP, 2), region.top.dtype)
            inputs = [upload(each) for each in (region.query, renumbered, scheme.gains[present])]
            slant = (region.row + region.column) * scheme.extend
            pointers = [array.data.ptr for array in (*inputs, tops, lefts, bests)]
            numbers = rows, columns, step, slant, letters, scheme.open, scheme.extend
            arguments = np.array((*pointers, *numbers, scheme.mode in (SEMI_GLOBAL, FIT)), _SWEEP)
            kernel = Kernel(
                self._gpu.module(SOURCE, build.definitions),
                "sweep_local" if scheme.mode == LOCAL else "sweep_global",
                build.shared_memory(letters),
            )
            queued = 0
            for antidiagonal in range(strips + tiles_per_strip - 1):
                first_strip = max(antidiagonal + 1 - tiles_per_strip, 0)
                tiles = min(antidiagonal + 1, strips) - first_strip
                kernel.launch((tiles,), _WARP, arguments, first_strip, antidiagonal)
                queued += tiles * height * build.columns
                if queued > _CELLS_BETWEEN_WAITS:
                    cupy.cuda.get_current_stream().synchronize()
                    advance(queued)
                    queued = 0
            scores, best_columns = bests.get().T
        advance(queued)
        lane = int(np.lexsort((best_columns, -scores))[0])
        best = Best(
            -int(scores[lane]),
            region.column + int(best_columns[lane]),
            region.row + min((lane + 1) * build.rows, rows),
        )
        return Checkpoints(step, tops, lefts, self._fetch, best if best.loss else Best())

    def _build_for(self, region: Region) -> Build:
        if region.top.dtype == np.int64:
            return _LARGE_SCORES
        if self._scheme.lane_type is np.int16 and self._gpu.abilities.generation >= _DPX_GENERATION:
            return _PACKED
        gains = self._scheme.gains
        return _SMALL_GAINS if np.array_equal(gains, gains.astype(np.int8)) else _LARGE_GAINS

    def _fetch(self, border: DeviceArray) -> Integers:
        with self._gpu.active():
            on_host: Integers = border.get()
        return on_host
