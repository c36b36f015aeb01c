"""The builds of the scans, and a scoring scheme in the form that each takes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.homology.cuda.layout import CHUNK, LETTERS, WARP
from biowarp.homology.scanning import Precision
from biowarp.homology.tape_bound import TapeBound
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring

SCAN_SOURCE = Path(__file__).with_name("scan.cu")
TAPE_SOURCE = Path(__file__).with_name("tape_scan.cu")
RESCORE_SOURCE = Path(__file__).with_name("rescore.cu")
SCAN_THREADS = 384  # one block a multiprocessor; with more threads, registers spill

_ROW_CHOICES = (32, 24, 16)
_EXACT_BELOW = 2048  # the range in which half floats count in ones
_MATCHES_NOTHING = 0xC000  # the half float -2.0, which outweighs any score
_SIGN = 0x8000


def rows_per_lane(shared_memory: int) -> int:
    """As many as there is room for in the profile."""
    return next(rows for rows in _ROW_CHOICES if profile_bytes(rows, twins=False) <= shared_memory)


def profile_bytes(rows: int, *, twins: bool) -> int:
    return LETTERS * rows * WARP * (2 if twins else 4)


def scan_definitions(generation: int, rows: int, *, twins: bool, bounds: bool) -> dict[str, int]:
    return {
        "GENERATION": generation,
        "ROWS": rows,
        "THREADS": SCAN_THREADS,
        "TWINS": int(twins),
        "BOUNDS": int(bounds),
    }


def tape_definitions(generation: int, rows: int) -> dict[str, int]:
    return {"GENERATION": generation, "ROWS": rows, "THREADS": SCAN_THREADS, "TWINS": 0}


def builds(generation: int, shared_memory: int) -> Iterator[tuple[Path, dict[str, int]]]:
    """Every source file that such a GPU can need, with the definitions to compile it with."""
    rows = rows_per_lane(shared_memory)
    for twins, bounds in itertools.product((False, True), repeat=2):
        yield SCAN_SOURCE, scan_definitions(generation, rows, twins=twins, bounds=bounds)
    yield TAPE_SOURCE, tape_definitions(generation, rows)
    yield RESCORE_SOURCE, {}


@dataclass(frozen=True)
class ScanScheme:
    """The kernel's numbers are `precision.margin` lower than those that `precision` describes."""

    bounds: bool
    precision: Precision
    matrix: NDArray[np.uint16]
    gaps: NDArray[Any]


def exact_scheme(scoring: Scoring, rows: int) -> ScanScheme:
    # A larger number is clamped, which no score below the ceiling can tell from the truth.
    ceiling = _EXACT_BELOW - 1
    extend = min(scoring.gap_extend, ceiling)
    return ScanScheme(
        bounds=False,
        precision=Precision(ceiling),
        matrix=_half_floats(scoring.matrix),
        gaps=_gaps(min(scoring.gap_open, ceiling - extend), extend, rows),
    )


def bounding_scheme(scoring: Scoring, rows: int) -> ScanScheme | None:
    """None if the gap costs leave no room in the exact range."""
    extend = scoring.gap_extend
    margin = scoring.gap_open + (2 * CHUNK - 1) * extend
    # The first cell to leave the exact range, in whichever row, gives at least this number.
    ceiling = _EXACT_BELOW - 1 - (rows - 1) * extend
    if ceiling <= margin:
        return None
    return ScanScheme(
        bounds=True,
        precision=Precision(ceiling, margin),
        matrix=_half_floats(scoring.matrix + 2 * extend),
        gaps=_gaps(scoring.gap_open, extend, rows),
    )


class TapeScheme:
    """For tape_scan.cu."""

    def __init__(self, bound: TapeBound, rows: int) -> None:
        ramp = np.arange(rows + CHUNK + 1) * bound.gap_extend
        self.ceiling = _EXACT_BELOW - 1 - bound.lowest_peak - int(ramp[-1])
        self.matrix = _half_floats(bound.matrix + 2 * bound.gap_extend)
        numbers = [bound.gap_open, bound.gap_extend, bound.slack, bound.doubt]
        levels = np.concatenate([numbers, ramp * 0x10001, (bound.lowest_peak + ramp) * 0x10001])
        self.frame: NDArray[Any] = np.array([(levels,)], np.dtype([("frame", "u4", len(levels))]))


def _half_floats(scores: NDArray[np.int32]) -> NDArray[np.uint16]:
    table = np.full((LETTERS, LETTERS), _MATCHES_NOTHING, np.uint16)
    magnitudes = np.minimum(np.abs(scores), _EXACT_BELOW)
    table[: alphabet.SIZE, : alphabet.SIZE] = np.where(scores < 0, _SIGN, 0) | magnitudes
    return table


def _gaps(gap_open: int, gap_extend: int, rows: int) -> NDArray[Any]:
    """scan.cu's Gaps."""
    floors = np.minimum(gap_open + np.arange(rows + 2 * CHUNK) * gap_extend, _EXACT_BELOW) * 0x10001
    fields = [("open", "i4"), ("extend", "i4"), ("floors", "u4", len(floors))]
    return np.array([(gap_open, gap_extend, floors)], np.dtype(fields))
