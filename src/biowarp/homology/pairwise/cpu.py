"""The CPU's share: many pairs on one thread, or one large region as a wavefront across threads."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.threads import Workers
from biowarp.homology.pairwise import pair_kernels
from biowarp.homology.pairwise.grid import (
    Advance,
    Best,
    Checkpoints,
    Region,
    Scheme,
    checkpoint_shapes,
    unreported,
)
from biowarp.homology.pairwise.pair_kernels import SUMMARY_FIELDS, Pairs, Spelling, Trail
from biowarp.homology.pairwise.tile_kernels import CURSOR_FIELDS, scratch_for

_BLOCKS_PER_THREAD = 4  # along each side, so that the wavefront is wide for most of its way
_FEWEST_BLOCK_TILES, _MOST_BLOCK_TILES = 2, 12  # along each side


_Bounds = tuple[int, int, int, int]  # as `pair_kernels.sweep` takes them


class _Block(NamedTuple):
    bounds: _Bounds
    before: list[threading.Event]  # the blocks above it and to its left
    filled: threading.Event


def _wavefront(rows: int, columns: int, height: int, width: int) -> Iterator[_Block]:
    """Blocks by antidiagonal. If they start in this order, none waits for one that has not."""
    bands, blocks_per_band = -(-rows // height), -(-columns // width)
    previous: dict[int, threading.Event] = {}
    for antidiagonal in range(bands + blocks_per_band - 1):
        crossed = range(max(antidiagonal + 1 - blocks_per_band, 0), min(antidiagonal + 1, bands))
        current = {band: threading.Event() for band in crossed}
        for band, filled in current.items():
            row, column = band * height, (antidiagonal - band) * width
            bounds = row, column, min(row + height, rows), min(column + width, columns)
            yield _Block(
                bounds, [previous[at] for at in (band - 1, band) if at in previous], filled
            )
        previous = current


def _best_of(
    blocks: Iterator[_Block],
    fill: Callable[[_Bounds], Best],
    workers: Workers | None,
    advance: Advance,
) -> Best:
    """Fill each block after those before it. However this ends, no thread is left waiting."""
    unfilled: set[threading.Event] = set()
    ended = threading.Event()

    def issue(block: _Block) -> _Block:
        unfilled.add(block.filled)
        return block

    def run(block: _Block) -> Best:
        try:
            for filled in block.before:
                filled.wait()
            if ended.is_set():
                return Best()
            best = fill(block.bounds)
        finally:
            block.filled.set()
            unfilled.discard(block.filled)
        top, left, bottom, right = block.bounds
        advance((bottom - top) * (right - left))
        return best

    try:
        return min((workers.map if workers else map)(run, map(issue, blocks)))
    finally:
        ended.set()
        for filled in unfilled.copy():  # a block that is cancelled never sets its own
            filled.set()


class CpuSweeper:
    """With no `workers`, it sweeps on the caller's thread."""

    def __init__(self, scheme: Scheme, workers: Workers | None) -> None:
        self._scheme, self._workers = scheme, workers
        self.step_unit = scheme.side

    def sweep(self, region: Region, step: int, advance: Advance = unreported) -> Checkpoints:
        scheme, rows, columns = self._scheme, len(region.query), len(region.target)
        tops, lefts = (
            np.empty(shape, region.top.dtype) for shape in checkpoint_shapes(rows, columns, step)
        )
        tops[0], lefts[0] = region.top, region.left

        def fill(bounds: _Bounds) -> Best:
            scratch = scratch_for(scheme, tracing=False)
            best = pair_kernels.sweep(scheme, scratch, region, bounds, step, tops, lefts, False)
            return Best(*best)

        blocks = _wavefront(rows, columns, self._block_side(rows), self._block_side(columns))
        best = _best_of(blocks, fill, self._workers, advance)
        return Checkpoints(step, tops, lefts, np.asarray, best)

    def _block_side(self, length: int) -> int:
        side, threads = self._scheme.side, self._workers.threads if self._workers else 1
        tiles = length // (side * _BLOCKS_PER_THREAD * threads)
        return side * min(max(tiles, _FEWEST_BLOCK_TILES), _MOST_BLOCK_TILES)


def trail_for(residues: int) -> Trail:
    return Trail(np.empty(CURSOR_FIELDS, np.int64), np.empty(residues, np.uint8))


def spelling_for(pairs: int, residues: int) -> Spelling:
    rows: Bytes = np.empty((2, residues), np.uint8)
    return Spelling(np.empty((pairs, len(SUMMARY_FIELDS)), np.int64), rows[0], rows[1])


def align_small_pairs(scheme: Scheme, pairs: Pairs, *, tracing: bool) -> tuple[Int64s, Spelling]:
    """The scores, and with `tracing` the alignments, in one call to a kernel."""
    rows, columns = (np.diff(spans)[:, 0] for spans in (pairs.query_spans, pairs.target_spans))
    residues = rows + columns
    inner_borders = (rows - 1) // scheme.side * columns + (columns - 1) // scheme.side * rows
    borders = np.empty(2 * (2 * residues + inner_borders * tracing).max(), np.int64)
    scores = np.empty(len(rows), np.int64)
    spelling = spelling_for(len(rows), residues.sum()) if tracing else spelling_for(0, 0)
    scratch, trail = scratch_for(scheme, tracing=tracing), trail_for(residues.max())
    pair_kernels.align_pairs(scheme, scratch, pairs, borders, trail, scores, spelling)
    return scores, spelling
