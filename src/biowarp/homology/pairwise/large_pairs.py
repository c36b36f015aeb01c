"""One pair of any size, in bounded memory.

A sweep over the whole matrix leaves a coarse grid of checkpoints. The walk back sweeps again each
mesh that it enters, with a finer grid, until the meshes are tiles. So it sees the very numbers that
a full matrix would hold, whichever device computed them, and little of the work is done twice.
"""

import logging

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.homology.pairwise import pair_kernels
from biowarp.homology.pairwise.cpu import spelling_for, trail_for
from biowarp.homology.pairwise.grid import (
    Advance,
    Checkpoints,
    Region,
    Scheme,
    Sweeper,
    border_type,
    checkpoint_shapes,
    unreported,
)
from biowarp.homology.pairwise.pair_kernels import Spelling, Trail
from biowarp.homology.pairwise.tile_kernels import COLUMN, FINISHED, ROW, STATE, scratch_for

log = logging.getLogger(__name__)

_MESHES_PER_SIDE = 32


def align_large_pair(
    scheme: Scheme,
    query: Bytes,
    target: Bytes,
    sweeper: Sweeper,
    *,
    tracing: bool,
    grid_bytes: int,
    advance: Advance = unreported,
) -> tuple[Int64s, Spelling]:
    """The result has the form that `align_small_pairs` gives. Only `tracing` needs grids."""
    rows, columns = len(query), len(target)
    top, left = (
        np.empty((size, 2), border_type(scheme, rows, columns)) for size in (columns, rows)
    )
    pair_kernels.write_first_borders(scheme, top, left)
    whole = Region(0, 0, query, target, top, left)
    step = (
        _step_for(whole, sweeper, grid_bytes) if tracing else (rows + columns) * sweeper.step_unit
    )
    log.debug("sweeping %d by %d residues", rows, columns)
    grid = sweeper.sweep(whole, step, advance)
    trail = trail_for(rows + columns)
    bottom, right = grid.fetch(grid.tops[-1]), grid.fetch(grid.lefts[-1, :rows])
    loss, column, row = grid.best
    score = pair_kernels.place_cursor(scheme, (loss, column, row), bottom, right, trail.cursor)
    spelling = spelling_for(1, rows + columns) if tracing else spelling_for(0, 0)
    if tracing:
        _Walker(scheme, sweeper, trail, grid_bytes).walk_out_of(whole, grid)
        pair_kernels.spell(scheme, query, target, trail, spelling, 0, 0)
    return np.array([score]), spelling


def _step_for(region: Region, sweeper: Sweeper, grid_bytes: int) -> int:
    shorter, longer = sorted((len(region.query), len(region.target)))
    affordable = 2 * shorter * longer * region.top[0].nbytes // grid_bytes
    step = min(max(shorter // _MESHES_PER_SIDE, affordable), longer // 2)
    return max(-(-step // sweeper.step_unit), 1) * sweeper.step_unit


class _Walker:
    def __init__(self, scheme: Scheme, sweeper: Sweeper, trail: Trail, grid_bytes: int) -> None:
        self._grid_bytes = grid_bytes
        self._scheme, self._sweeper, self._trail = scheme, sweeper, trail
        self._scratch = scratch_for(scheme, tracing=True)

    def walk_out_of(self, region: Region, grid: Checkpoints) -> None:
        cursor, step = self._trail.cursor, grid.step
        while True:
            # Only what lies above the cursor and to its left can matter.
            end_row, end_column = int(cursor[ROW]) - region.row, int(cursor[COLUMN]) - region.column
            if min(end_row, end_column) <= 0 or cursor[STATE] == FINISHED:
                return
            row, column = (end_row - 1) // step * step, (end_column - 1) // step * step
            mesh = Region(
                region.row + row,
                region.column + column,
                region.query[row:end_row],
                region.target[column:end_column],
                grid.fetch(grid.tops[row // step, column:end_column]),
                grid.fetch(grid.lefts[column // step, row:end_row]),
            )
            if max(end_row - row, end_column - column) <= 2 * self._sweeper.step_unit:
                self._walk_out_of_tiles(mesh)
            else:
                finer_step = _step_for(mesh, self._sweeper, self._grid_bytes)
                self.walk_out_of(mesh, self._sweeper.sweep(mesh, finer_step))

    def _walk_out_of_tiles(self, region: Region) -> None:
        scheme, rows, columns = self._scheme, len(region.query), len(region.target)
        tops, lefts = (
            np.empty(shape, region.top.dtype)
            for shape in checkpoint_shapes(rows, columns, scheme.side)
        )
        tops[0], lefts[0] = region.top, region.left
        keep, block = max(rows, columns) <= scheme.side, (0, 0, rows, columns)
        pair_kernels.sweep(scheme, self._scratch, region, block, scheme.side, tops, lefts, keep)
        pair_kernels.trace(scheme, self._scratch, region, tops, lefts, self._trail, keep)
