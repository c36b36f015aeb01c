"""The steps on an NVIDIA GPU, in the current stream. Each waits for the GPU once, as a rule."""

from collections.abc import Callable
from functools import cached_property, partial

import cupy
import numpy as np

from biowarp.compute.arrays import Bytes, Int32s
from biowarp.compute.cuda import DeviceArray, Gpu, Kernel, download, upload
from biowarp.multiple.family import Family
from biowarp.multiple.library import Library
from biowarp.multiple.pairs import arithmetic, cuda_plan
from biowarp.multiple.pairs.cuda_plan import MATCH_BYTES, THREADS, TILE, WARP
from biowarp.multiple.pairs.steps import CLASSES, Agreement, Relaxation, Sites

_SHARE_OF_MEMORY = 8  # for each of a step's two large arrays, since other families run too
_MATCHES_PER_RESIDUE = 10  # and other sequence; a generous guess
_GROWTH = 2  # of a library in one relaxation; likewise


class CudaSteps:
    def __init__(self, family: Family, gpu: Gpu) -> None:
        self._family, self._gpu = family, gpu
        self._size, self._count = len(family.residues), len(family)
        self._offsets, self._owners = upload(family.offsets), upload(family.owners)
        self._libraries = gpu.module(*cuda_plan.LIBRARIES)
        self._allowance = gpu.spare_memory() // _SHARE_OF_MEMORY

    def posteriors(self, sites: Sites, least: int) -> Library:
        size, count = self._size, self._count
        if count == 1:
            return Library(upload(np.zeros(size + 1, np.int64)), cupy.empty(0, np.uint32))
        counts = cupy.empty(size * count, np.int32)
        matches, total = self._matches(sites, least, counts)
        starts, entries = cupy.empty(size + 1, np.int64), cupy.empty(2 * total, np.uint32)
        self._run("sum_counts", size * WARP, counts, self._owners, size, count, starts)
        self._run("lengths_to_starts", THREADS, starts, size)
        ranked = matches, np.int64(total), counts, self._owners, count
        self._run("place_matches", total, *ranked, starts, entries)
        return Library(starts, entries)

    def relaxed(self, library: Library, relaxation: Relaxation) -> Library:
        size, tiles = self._size, -(-self._size // TILE)
        rows = library.starts, library.entries
        cuts, pieces = (
            cupy.empty((tiles + 1) * size, np.int64),
            cupy.empty(2 * tiles * size, np.int64),
        )
        self._run("cut_rows", size, *rows, size, cuts, tiles=tiles + 1)
        terms = [upload(np.asarray(each, np.int32)) for each in relaxation]
        inputs = (
            *rows,
            cuts,
            self._owners,
            size,
            self._count,
            *terms,
            np.uint32(relaxation.least.min()),
        )

        def relax(*output: object) -> None:
            self._run("relax", size * THREADS, *inputs, pieces, *output, tiles=tiles)

        loose, total = self._collected(relax, _GROWTH * library.entries.size + size, 4)
        starts, entries = cupy.empty(size + 1, np.int64), cupy.empty(total, np.uint32)
        self._run("sum_pieces", size, pieces, size, tiles, starts)
        self._run("lengths_to_starts", THREADS, starts, size)
        self._run("join_pieces", size * WARP, pieces, size, tiles, loose, starts, entries)
        return Library(starts, entries)

    def agreement(self, library: Library, classes: Bytes) -> Agreement:
        count = self._count
        sums = cupy.empty((len(Agreement._fields), count, count), np.int64)
        inputs = library.starts, library.entries, self._offsets, count, upload(classes)
        self._run("agreement", count * count * WARP, *inputs, sums)
        return Agreement(*download(sums))

    def neighbours(self, library: Library, classes: Bytes, votes: Int32s) -> Int32s:
        sums = cupy.empty((self._size, CLASSES + 1), np.int32)
        inputs = library.starts, library.entries, self._owners, self._size, self._count
        terms = upload(classes), upload(np.asarray(votes, np.int32))
        self._run("neighbours", self._size * WARP, *inputs, *terms, sums)
        return download(sums)

    @cached_property
    def _schedule(self) -> tuple[cuda_plan.Team, DeviceArray, DeviceArray, int]:
        """The team, the pairs, where each block's scratch starts, and the bytes of all."""
        byte_count = min(self._allowance, cuda_plan.AMPLE_SCRATCH)
        team, pairs, offsets, _ = cuda_plan.schedule_of(
            self._family, self._gpu.multiprocessors, byte_count
        )
        return team, upload(pairs), upload(offsets), int(offsets[-1])

    def _matches(self, sites: Sites, least: int, counts: DeviceArray) -> tuple[DeviceArray, int]:
        team, pairs, scratch_offsets, scratch_bytes = self._schedule
        kernel = Kernel(self._gpu.module(*team.build), "posteriors")
        inputs = (
            *(upload(sites.vectors), upload(sites.duals), upload(sites.gap_open)),
            upload(sites.first_rows(self._family.offsets)),
            *(self._offsets, self._count, pairs, pairs.size // 2),
            *arithmetic.constants(sites.gaps, least),
            *(cupy.empty(scratch_bytes, np.uint8), scratch_offsets, counts),
        )
        find = partial(kernel.launch, (scratch_offsets.size - 1,), team.threads, *inputs)
        guess = _MATCHES_PER_RESIDUE * self._size * (self._count - 1) // 2
        return self._collected(find, guess, MATCH_BYTES)

    def _collected(
        self, launch: Callable[..., None], guess: int, item_bytes: int
    ) -> tuple[DeviceArray, int]:
        """The items that a kernel lists, and their number. It runs again if they did not fit."""
        capacity = max(min(guess, self._allowance // item_bytes), 1)
        while True:
            items = cupy.empty(capacity * item_bytes, np.uint8)
            totals = upload(np.zeros(2, np.int64))
            launch(items, np.int64(capacity), totals)
            total = int(download(totals)[0])
            if total <= capacity:
                return items, total
            capacity = total
            del items

    def _run(self, name: str, threads: int, *arguments: object, tiles: int = 1) -> None:
        if threads:
            Kernel(self._libraries, name).launch(
                (-(-threads // THREADS), tiles), THREADS, *arguments
            )
