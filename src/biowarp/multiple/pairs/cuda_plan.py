"""What the CUDA steps are built from, and how they share out memory. This needs no GPU."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, offsets_of
from biowarp.multiple.family import Family
from biowarp.multiple.library import CERTAIN, WEIGHT_BITS
from biowarp.multiple.pairs import arithmetic, steps

WARP = 32
PAIR_THREADS, PAIR_BLOCKS = 128, 3  # blocks on a multiprocessor, as its registers allow
THREADS = 512
TILE = 23 * THREADS
"""The partners whose sums a block holds, within the 48 KiB that every GPU gives it."""
MATCH_BYTES = 12
AMPLE_SCRATCH = 2 << 30

_PANEL = WARP * arithmetic.STRIP
_HANDOVER_BYTES, _TRACE_BYTES = 16, (arithmetic.STRIP + 1) * 4 * WARP
_ALIGNMENT = 128

_SHARED = {"CERTAIN": CERTAIN, "WEIGHT_BITS": WEIGHT_BITS}
POSTERIORS = (
    Path(__file__).with_name("posteriors.cu"),
    {
        **_SHARED,
        "THREADS": PAIR_THREADS,
        "BLOCKS": PAIR_BLOCKS,
        "DIMENSIONS": steps.DIMENSIONS,
        "LOWEST_SCORE": steps.LOWEST_SCORE,
        "HIGHEST_SCORE": steps.HIGHEST_SCORE,
        "STRIP": arithmetic.STRIP,
        "MANTISSA_BITS": arithmetic.MANTISSA_BITS,
        "BIAS": arithmetic.BIAS,
        "SCORE_SHIFT": arithmetic.SCORE_SHIFT,
        "UNIT": arithmetic.UNIT,
        "NEGLIGIBLE": arithmetic.NEGLIGIBLE,
    },
)
LIBRARIES = (
    Path(__file__).with_name("libraries.cu"),
    {**_SHARED, "THREADS": THREADS, "TILE": TILE, "CLASSES": steps.CLASSES},
)
BUILDS = [POSTERIORS, LIBRARIES]


class Schedule(NamedTuple):
    pairs: Int32s  # (pairs, 2), the slowest first
    least: Int64s  # the bytes of scratch that suffice for each pair and all later ones
    ample: Int64s  # the same, if no trace is to be made twice

    def scratch_offsets(self, most_warps: int, byte_count: int) -> Int64s:
        """As many warps as fit, one at least, and then as much for each as it can use."""
        warps = np.searchsorted(self.least[:most_warps].cumsum(), byte_count, side="right")
        least, ample = self.least[: max(warps, 1)], self.ample[: max(warps, 1)]
        spare, wanted = max(byte_count - int(least.sum()), 0), ample - least
        sizes = least + (wanted * min(spare / max(wanted.sum(), 1), 1)).astype(np.int64)
        return offsets_of(-(-sizes // _ALIGNMENT) * _ALIGNMENT)


def schedule_of(family: Family) -> Schedule:
    firsts, seconds = np.triu_indices(len(family), 1)
    heights, panels = family.lengths[firsts], -(-family.lengths[seconds] // _PANEL)
    order = np.argsort(-(heights + WARP) * panels)
    heights, panels = heights[order], panels[order]
    needs = (_scratch_bytes(heights, panels, kept) for kept in (np.ones_like(panels), panels))
    pairs = np.column_stack([firsts, seconds]).astype(np.int32)[order]
    return Schedule(pairs, *(np.maximum.accumulate(each[::-1])[::-1] for each in needs))


def scratch_bytes(family: Family, entries: int) -> int:
    """The least that works. More is used while the GPU has plenty."""
    longest, size = family.lengths.max(keepdims=True), len(family.residues)
    for_a_pair = int(_scratch_bytes(longest, -(-longest // _PANEL), np.ones_like(longest))[0])
    sites, counts = (2 * steps.DIMENSIONS + 4) * size, 4 * size * len(family)
    for_posteriors = sites + counts + for_a_pair + MATCH_BYTES * entries // 2
    return max(for_posteriors, 24 * size * (size // TILE + 2) + 4 * entries)


def _scratch_bytes(heights: Int64s, panels: Int64s, kept: Int64s) -> Int64s:
    return (panels + 1) * (heights + 1) * _HANDOVER_BYTES + kept * (heights + WARP) * _TRACE_BYTES
