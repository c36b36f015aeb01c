"""The terms in which every device computes a pair's matrix.

Cell (i, j) follows i residues of the query and j of the target. It holds its best score H plus
(i + j) x extend. In this slanted frame a gap costs `open` whatever its length:

    M(i,j) = H(i-1,j-1) + s(i,j) + 2 x extend
    H(i,j) = max(M(i,j), H(i,j') - open for j' < j, M(i',j) - open for i' < i)

and, in local mode, at least (i + j) x extend. A gap down a column need not start from a gap along a
row: the other order costs the same, and is the one that the tie rule prefers.

Rectangles of cells meet at borders. A border has an H and a PEAK for each residue along it:

    above row i + 1, for column j:    H(i,j-1), and the largest M of column j so far
    left of column j + 1, for row i:  H(i,j), and the largest H of row i so far

So the top border holds the corner, and a rectangle needs nothing from the one diagonally before it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Integers
from biowarp.sequences.scoring import Scoring

LaneType = type[np.signedinteger[Any]]
Advance = Callable[[int], None]
"""Is told of cells as they are done, from any thread."""

LOCAL, GLOBAL, SEMI_GLOBAL, FIT = range(4)
H, PEAK = range(2)

TILE_SIDE = 1024
_MOST_LANES = 32


class Scheme(NamedTuple):
    """A scoring scheme and a mode, as kernels take them."""

    gains: Int32s  # s + 2 x extend, but at least -2 x open - 1; by [target letter, query letter]
    open: int
    extend: int
    mode: int
    side: int  # of a tile: what the CPU fills at once, relative to its corner
    lane_limit: int  # the largest number in a lane

    @property
    def lane_type(self) -> LaneType:
        return np.int16 if self.lane_limit == np.iinfo(np.int16).max else np.int32


class Best(NamedTuple):
    """The first best cell of a local alignment. The smallest of several is the one to keep."""

    loss: int = 0  # minus its score
    column: int = 0
    row: int = 0  # the cell is here or above, in the same tile


class Region(NamedTuple):
    """The cells after `row` and `column`, over these residues, and the borders that enter them."""

    row: int
    column: int
    query: Bytes
    target: Bytes
    top: Integers
    left: Integers


class Checkpoints(NamedTuple):
    """A region's borders after every `step` rows and columns, from the first to the last.

    The arrays stay on their device, and may be longer than the region. Of the last top border,
    only H is valid, and only in the modes that may end there.
    """

    step: int
    tops: Any  # by [row // step, column]
    lefts: Any  # by [column // step, row]
    fetch: Callable[[Any], Integers]  # brings a slice of either to the host
    best: Best


def unreported(cells: int) -> None:
    """An `Advance` for work that no one is watching."""


class Sweeper(Protocol):
    """A device that computes every cell of a large region."""

    @property
    def step_unit(self) -> int:
        """What every step must be a multiple of."""

    def sweep(self, region: Region, step: int, advance: Advance = unreported) -> Checkpoints: ...


def scheme_for(scoring: Scoring, mode: int) -> Scheme:
    """The narrowest lanes in which no tile can overflow.

    No cell of a tile is more than two gaps below its corner, or more than one gap and a diagonal
    of best pairs above it. The rest of the span is room for padding and for the local maximum.
    """
    per_row = max(int(scoring.matrix.max()), 0) + 3 * scoring.gap_extend
    # A pair that loses more than two gaps is never chosen, so how much more does not matter.
    gains = np.maximum(
        scoring.matrix.T + 2 * scoring.gap_extend, -2 * scoring.gap_open - 1, order="C"
    )
    for bits, side in ((16, TILE_SIDE), (32, TILE_SIDE), (32, TILE_SIDE // 2)):
        limit = 2 ** (bits - 1) - 1
        if 5 * scoring.gap_open + (side + _MOST_LANES) * per_row < limit:
            return Scheme(gains, scoring.gap_open, scoring.gap_extend, mode, side, limit)
    raise AssertionError("the limits on costs keep half a tile within 32 bits")


def border_type(scheme: Scheme, rows: int, columns: int) -> LaneType:
    """Wide enough for any cell of a pair, and for the rows that a GPU pads it with."""
    largest = (max(rows, columns) + TILE_SIDE) * max(int(scheme.gains.max()), 2 * scheme.extend)
    return np.int32 if largest + 4 * scheme.open < np.iinfo(np.int32).max else np.int64


def checkpoint_shapes(rows: int, columns: int, step: int) -> tuple[tuple[int, ...], ...]:
    return (-(-rows // step) + 1, columns, 2), (-(-columns // step) + 1, rows, 2)
