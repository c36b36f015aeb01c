"""The cells around a chain of anchors.

Cell (i, j) stands for having taken i columns of the first profile and j of the second. A band holds
one run of cells on each antidiagonal i + j. From one to the next, each end's i grows by 0 or 1.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.compute.jit import kernel

_MARGIN = 7  # cells on each side of the rectangle between two anchors; a cell is two diagonals
_WIDEST_MARGIN = 256
_SPREAD = 4  # antidiagonals before and behind, for each cell of a wider margin
_REACHES = 512, 256, 128, 64, 31  # how far from its middle a rectangle is searched
_LEAST_ALLOWANCE = 1 << 27
_ALLOWANCE_PER_ANTIDIAGONAL = 2 * (_REACHES[-1] + 1)


class Band(NamedTuple):
    lows: Int64s  # the lowest i on each antidiagonal
    sizes: Int64s

    def mirrored(self, second_width: int) -> "Band":
        """The same cells, with both profiles reversed and exchanged."""
        lows = self.lows + (second_width - np.arange(len(self.lows)))
        return Band(lows[::-1].copy(), self.sizes[::-1].copy())


def most_cells(antidiagonals: int, widest: int) -> int:
    """Of any band, with one to spare on each antidiagonal."""
    allowance = max(_LEAST_ALLOWANCE, _ALLOWANCE_PER_ANTIDIAGONAL * antidiagonals)
    return min(allowance, antidiagonals * (min(widest, 2 * _REACHES[0]) + 2))


def margins_along(rows: Int64s, columns: Int64s) -> Int64s:
    """Wider where the chain jumps, as it may have followed a mutation into the wrong repeat."""
    antidiagonals = rows + columns
    margins = np.full(antidiagonals[-1] + 1, _MARGIN)
    jumps = np.abs(np.diff(rows - columns))
    for point in (1 + np.flatnonzero(jumps[1:-1] > _MARGIN)).tolist():
        margin = min(_MARGIN + jumps[point], _WIDEST_MARGIN)
        widen(margins, antidiagonals[point], antidiagonals[point + 1], margin)
    return margins


def widen(margins: Int64s, start: int, stop: int, margin: int) -> None:
    around = margins[max(start - _SPREAD * margin, 0) : stop + _SPREAD * margin]
    np.maximum(around, margin, out=around)


def band_through(rows: Int64s, columns: Int64s, margins: Int64s) -> Band:
    """The points rise from (0, 0) to the last cell. Wide parts narrow to fit `most_cells`."""
    count = len(margins)
    band = Band(np.empty(count, np.int64), np.empty(count, np.int64))
    for reach in _REACHES:
        _outline(rows, columns, margins, reach, *band)
        if band.sizes.sum() + count <= most_cells(count, min(rows[-1], columns[-1])):
            break
    return band


@kernel
def _outline(
    rows: Int64s, columns: Int64s, margins: Int64s, reach: int, lows: Int64s, sizes: Int64s
) -> None:
    """A rectangle's middle follows the diagonals of its anchors, with one gap between them."""
    last, highs = len(rows) - 1, sizes
    lowest = highest = 0
    for point in range(last):
        top, left, bottom, right = rows[point], columns[point], rows[point + 1], columns[point + 1]
        paired, surplus = 2 * min(bottom - top, right - left), (bottom - top) - (right - left)
        gap_start = paired // 2 * (int(point > 0) + int(point == last - 1))
        for at in range(top + left + int(point > 0), bottom + right + 1):
            step = at - top - left
            skipped = min(max(step - gap_start, 0), abs(surplus))
            middle = top + (step - skipped) // 2 + (skipped if surplus > 0 else 0)
            low = max(max(top, at - right) - margins[at], middle - reach, at - columns[last], 0)
            high = min(min(bottom, at - left) + margins[at], middle + reach, rows[last], at)
            lows[at] = lowest = min(low, lowest + 1)
            highs[at] = highest = max(high, highest)
    for at in range(len(lows) - 1, -1, -1):
        lowest, highest = min(lows[at], lowest), max(highs[at], highest - 1)
        lows[at], sizes[at] = lowest, highest - lowest + 1
