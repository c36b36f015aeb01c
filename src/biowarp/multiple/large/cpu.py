"""Placing sequences on profiles with the host's threads."""

import numpy as np

from biowarp.compute.arrays import Int32s, aligned_empty
from biowarp.multiple.large.cpu_kernels import place
from biowarp.multiple.large.layout import CANDIDATE_FIELDS, LANES, MOST_CANDIDATES, Models
from biowarp.multiple.large.pool import Pool

_CELLS_OF_A_ROW = 64  # what a row costs beside its cells


class CpuPlacer:
    def __init__(self, pool: Pool, memory: int) -> None:
        self._pool, self._memory = pool, memory

    def place(self, models: Models, members: Int32s) -> None:
        pool = self._pool
        lengths = pool.lengths[members]
        widths = models.depths[pool.groups[members]].astype(np.int64) * LANES
        cells = lengths * widths

        def run(part: slice) -> None:
            length, width = int(lengths[part].max()), int(widths[part].max())
            place(
                pool.letters, pool.offsets, members[part], pool.groups, *models,
                aligned_empty(2 * width + LANES, np.float32),
                aligned_empty(int(cells[part].max()), np.uint16),
                np.empty(length, np.int32),
                np.empty((length * MOST_CANDIDATES + 1) * CANDIDATE_FIELDS, np.int32),
                np.empty(width + 1 + MOST_CANDIDATES, np.int64),
                pool.places, pool.sureness,
            )  # fmt: skip

        affordable = max(self._memory // (2 * int(cells.max(initial=1))), 1)
        tasks = pool.tasks(cells + lengths * _CELLS_OF_A_ROW)
        for _ in pool.workers.map(run, tasks, ahead=min(affordable, len(tasks))):
            pass
