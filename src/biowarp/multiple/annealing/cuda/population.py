"""A population in a GPU's memory. A generation is one launch, on the current stream."""

import threading
from collections.abc import Sequence

import cupy
import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.cuda import DeviceArray, Gpu, Kernel, download, upload
from biowarp.multiple.annealing.cuda import builds
from biowarp.multiple.annealing.cuda.builds import FEW_BLOCKS, MOST_THREADS, WARP, WARP_SHARED_BYTES
from biowarp.multiple.annealing.layout import WIDTH, Individuals, Round, cell_count
from biowarp.multiple.annealing.plan import Plan
from biowarp.multiple.annealing.population import Individual
from biowarp.multiple.annealing.randomness import LUCK
from biowarp.multiple.library import Library

_FEWEST_THREADS = 128
_STATIC_SHARED_BYTES = 1024
_LAUNCHING = threading.Lock()  # families in flight share the kernel, and its limit on shared memory
_SUPPORT_THREADS, _RESIDUES_PER_SUPPORT_BLOCK = 256, 32


class CudaPopulation:
    def __init__(self, plan: Plan, library: Library, gpu: Gpu) -> None:
        self._plan, self._library, self._gpu = plan, library, gpu
        self._rows = len(plan.individuals)
        self._module = gpu.module(builds.SOURCE, builds.definitions(plan.scheme is not None))
        # A few individuals get a multiprocessor each. Many share them, which hides each one's
        # serial walks behind the others' scans.
        threads, room = MOST_THREADS, gpu.abilities.shared_memory - _STATIC_SHARED_BYTES
        all_threads = MOST_THREADS * gpu.multiprocessors
        while threads // WARP * WARP_SHARED_BYTES > room or (
            threads > _FEWEST_THREADS and threads * self._rows > all_threads
        ):
            threads //= 2
        self._threads, self._blocks = threads, min(self._rows, all_threads // threads)

    def start(self, guides: Int32s, widest: int) -> Int64s:
        plan, family, rules = self._plan, self._plan.family, self._plan.rules
        count, residues, length = len(family), len(family.residues), widest + 1
        narrow_size, wide_size = builds.scratch_sizes(count, residues, widest, self._threads)
        self._parents, self._children = self._new_individuals(widest), self._new_individuals(widest)
        if self._blocks > FEW_BLOCKS:
            block_bytes = 4 * narrow_size + 8 * wide_size
            affordable = self._gpu.spare_memory() // (2 * block_bytes)
            self._blocks = min(self._blocks, max(affordable, FEW_BLOCKS))
        offsets, luck = upload(family.offsets), upload(LUCK)
        letters, matrix, gap_open = luck, luck, 0  # unread
        if plan.scheme is not None:
            letters, matrix = upload(plan.scheme.residues), upload(plan.scheme.matrix)
            gap_open = plan.scheme.gap_open
        self._constants = (
            count, residues, rules.longest, widest, self._rows,
            offsets, self._library.starts, self._library.entries, letters, matrix, gap_open, luck,
            upload(plan.recipes), len(plan.recipes), upload(plan.islands), upload(guides),
            np.int64(rules.seed), rules.first_individual, np.int64(rules.sequence_cost),
            np.int64(rules.quota), rules.graft_percent, rules.crossover_percent,
            cupy.zeros(self._blocks * narrow_size, np.int32), np.int64(narrow_size),
            cupy.zeros(self._blocks * wide_size, np.int64), length, cell_count(widest),
        )  # fmt: skip
        self._launch([Round(0, 0, 0)])
        return download(self._parents.vitals)[:-1]

    def breed(self, rounds: Sequence[Round]) -> Int64s:
        return download(self._launch(rounds))

    def individual(self, row: int) -> Individual:
        columns, scores, vitals = (download(array[row]) for array in self._parents)
        return Individual(columns, scores[: vitals[WIDTH]])

    def host(self, guest: Individual) -> None:
        columns, scores, vitals = (array[self._rows] for array in self._parents)
        columns.set(guest.columns)
        scores[: len(guest.scores)].set(guest.scores)
        vitals.set(np.array([guest.scores.sum(), len(guest.scores)], np.int64))

    def support(self, columns: Int32s) -> Int64s:
        on_device = cupy.empty(len(columns), np.int64)
        Kernel(self._module, "fill_support").launch(
            (-(-len(columns) // _RESIDUES_PER_SUPPORT_BLOCK),), _SUPPORT_THREADS,
            self._library.starts, self._library.entries, upload(columns), len(columns), on_device,
        )  # fmt: skip
        return download(on_device)

    def _new_individuals(self, widest: int) -> Individuals:
        rows = self._rows + 1
        return Individuals(
            cupy.empty((rows, len(self._plan.family.residues)), np.int32),
            cupy.zeros((rows, widest), np.int64),
            cupy.zeros((rows, 2), np.int64),
        )

    def _launch(self, rounds: Sequence[Round]) -> DeviceArray:
        history = cupy.empty((len(rounds), self._rows), np.int64)
        tickets = cupy.zeros((len(rounds), 1), np.int32)
        with _LAUNCHING:
            kernel = Kernel(self._module, "breed", self._threads // WARP * WARP_SHARED_BYTES)
            for index, now in enumerate(rounds if self._rows else ()):
                kernel.launch(
                    (self._blocks,), self._threads, *self._constants,
                    now.generation, np.int64(now.temperature), now.migrating,
                    *self._parents, *self._children, history[index], tickets[index],
                )  # fmt: skip
                self._parents, self._children = self._children, self._parents
        return history
