"""The two byte-wide scans: what each needs for a scoring scheme, and what its results mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int32s, Int64s, aligned_empty
from biowarp.compute.vectors import TABLE_SIZE
from biowarp.homology.cpu import scan_kernels
from biowarp.homology.cpu.scan_kernels import LANES, PROFILE_SIZE, TILE
from biowarp.homology.scanning import Precision
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_BAND_SLANT = 32  # of a byte's range, spent on the rows of a band


@dataclass(frozen=True)
class ByteScan:
    precision: Precision
    kernel: Callable[..., None]
    lane_type: type[np.integer[Any]]
    constants: tuple[object, ...]
    zero: int  # where the kernel's results start

    def run(self, queries: SequenceSet, blocks: Bytes, block_starts: Int64s) -> Int32s:
        """A number for each query and each lane of these blocks, to be read as `precision` says."""
        letters = np.flatnonzero(np.bincount(queries.residues)).astype(np.uint8)
        lanes = (len(block_starts) - 1) * LANES
        results = np.full((len(queries), lanes), self.zero, self.lane_type)
        self.kernel(
            queries.residues,
            queries.offsets,
            letters,
            blocks,
            block_starts,
            *self.constants,
            aligned_empty(PROFILE_SIZE, self.lane_type),
            aligned_empty(2 * len(queries.residues) * LANES, self.lane_type),
            results,
        )
        return results.astype(np.int32) + np.int32(self.precision.margin - self.zero)


def exact_scan(scoring: Scoring) -> ByteScan:
    first_gap = scoring.gap_open + scoring.gap_extend
    # A number too large for a byte is clamped, which no score below 127 can tell from the truth.
    clamped = max(first_gap, int(np.abs(scoring.matrix).max())) > 127
    table = padded_table(np.clip(scoring.matrix, -127, 127), padding=-127)
    tables = np.concatenate([table, table]).astype(np.int8)
    return ByteScan(
        Precision(ceiling=127 if clamped else 255),
        scan_kernels.scan_exactly,
        np.int8,
        (tables, min(first_gap, 127), min(scoring.gap_extend, 127)),
        zero=scan_kernels.EXACT_ZERO,
    )


def bounding_scan(scoring: Scoring) -> ByteScan | None:
    """None if the scheme's numbers leave no room in a byte."""
    extend = scoring.gap_extend
    band = max(_BAND_SLANT // max(extend, 1), 4)
    lowest, highest = min(int(scoring.matrix.min()), 0), max(int(scoring.matrix.max()), 0)
    bias = -lowest  # keeps every match above zero
    # A cell in row r and column c is stored as score + bias + (r + c + 2) x extend. Only a cell
    # that scores this much can make its diagonal neighbour wrap around.
    ceiling = 256 - highest - bias - (band + TILE + 2) * extend
    margin = scoring.gap_open + (2 * TILE - 1) * extend
    if ceiling <= margin:
        return None
    table = padded_table(scoring.matrix, padding=lowest) + 2 * extend
    tables = np.concatenate([table, table - TILE * extend]).astype(np.uint8)
    # The floor enters a tile at (TILE - 1) x extend, so that it is still zero in the last column.
    floors = aligned_empty((band + TILE) * LANES, np.uint8)
    floors[:] = np.repeat(
        bias + scoring.gap_open + (np.arange(band + TILE) + TILE + 1) * extend, LANES
    )
    return ByteScan(
        Precision(ceiling, margin),
        scan_kernels.scan_for_bounds,
        np.uint8,
        (tables, scoring.gap_open, floors),
        zero=0,
    )


def padded_table(matrix: NDArray[np.int32], padding: int) -> NDArray[np.int32]:
    table = np.full((alphabet.SIZE, TABLE_SIZE), padding, np.int32)
    table[:, : alphabet.SIZE] = matrix
    return table.ravel()
