"""How place.cu is compiled, and the memory that it takes. This needs no GPU."""

from pathlib import Path

from biowarp.compute.arrays import CACHE_LINE, Int64s
from biowarp.multiple.large import layout
from biowarp.multiple.large.layout import CANDIDATE_FIELDS, LANES, MOST_CANDIDATES

_INTEGERS = {name: value for name, value in vars(layout).items() if isinstance(value, int)}
_FRACTIONS = {"ONE_IN_FLANK": round(1 / layout.FLANK), "ONE_IN_JUMP": round(1 / layout.JUMP)}

PLACE = Path(__file__).with_name("place.cu"), _INTEGERS | _FRACTIONS
BUILDS = [PLACE]


def scratch_bytes(lengths: Int64s, widths: Int64s) -> Int64s:
    """Of a Scratch in place.cu."""
    candidates = (lengths * MOST_CANDIDATES + 1) * CANDIDATE_FIELDS
    sizes: Int64s = (
        8 * (widths + LANES) + 8 * widths + 2 * lengths * widths + 4 * (lengths + candidates)
    )
    return -(-sizes // CACHE_LINE) * CACHE_LINE
