"""What the CUDA steps are built from, and how they share out memory. This needs no GPU."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, offsets_of
from biowarp.multiple.family import Family
from biowarp.multiple.library import CERTAIN, WEIGHT_BITS
from biowarp.multiple.pairs import arithmetic, steps

WARP = 32
THREADS = 512
TILE = 23 * THREADS
"""The partners whose sums a block holds, within the 48 KiB that every GPU gives it."""
MATCH_BYTES = 12
AMPLE_SCRATCH = 2 << 30

_HANDOVER_BYTES, _TRACED_BYTES = 16, (arithmetic.STRIP + 1) * 4
_BYTES_PER_ENTRY = 20  # three libraries at once, which distant sequences make denser
_BYTES_PER_RESIDUE, _BYTES_PER_TILE_OF_A_ROW = 400, 24
_ALIGNMENT = 128
_WIDE_HANDICAP = 1.5

_SHARED = {"CERTAIN": CERTAIN, "WEIGHT_BITS": WEIGHT_BITS}
_ARITHMETIC = {
    "DIMENSIONS": steps.DIMENSIONS,
    "LOWEST_SCORE": steps.LOWEST_SCORE,
    "HIGHEST_SCORE": steps.HIGHEST_SCORE,
    "STRIP": arithmetic.STRIP,
    "MANTISSA_BITS": arithmetic.MANTISSA_BITS,
    "MATCH_BITS": arithmetic.MATCH_BITS,
    "BIAS": arithmetic.BIAS,
    "SCORE_SHIFT": arithmetic.SCORE_SHIFT,
    "UNIT": arithmetic.UNIT,
    "NEGLIGIBLE": arithmetic.NEGLIGIBLE,
}


class Team(NamedTuple):
    """The block that does one pair."""

    threads: int
    blocks: int  # on a multiprocessor, as its registers allow

    @property
    def build(self) -> tuple[Path, dict[str, int]]:
        shape = {"THREADS": self.threads, "BLOCKS": self.blocks}
        return Path(__file__).with_name("posteriors.cu"), _SHARED | _ARITHMETIC | shape

    def panels(self, widths: Int64s) -> Int64s:
        return -(-widths // (self.threads * arithmetic.STRIP))

    def steps(self, heights: Int64s, widths: Int64s) -> Int64s:
        return heights * self.panels(widths) + widths // arithmetic.STRIP

    def scratch_bytes(self, heights: Int64s, widths: Int64s, *, ample: bool) -> Int64s:
        """Ample scratch makes no trace twice."""
        panels = self.panels(widths)
        trace = (heights + self.threads) * self.threads * _TRACED_BYTES
        return (panels + 1) * (heights + 1) * _HANDOVER_BYTES + (panels if ample else 1) * trace


# A warp wastes the least, but a few long pairs would leave most of the GPU idle.
TEAMS = [Team(WARP, 12), Team(8 * WARP, 1)]
LIBRARIES = (
    Path(__file__).with_name("libraries.cu"),
    _SHARED | {"THREADS": THREADS, "TILE": TILE, "CLASSES": steps.CLASSES},
)
BUILDS = [*(team.build for team in TEAMS), LIBRARIES]


def bytes_needed(family: Family, entries: int) -> int:
    """About the most that a step takes, with libraries of so many entries."""
    residues, longest = len(family.residues), family.lengths.max()
    scratch = int(TEAMS[0].scratch_bytes(longest, longest, ample=False))
    by_residue = _BYTES_PER_RESIDUE + _BYTES_PER_TILE_OF_A_ROW * -(-residues // TILE)
    return _BYTES_PER_ENTRY * entries + by_residue * residues + scratch


class Schedule(NamedTuple):
    team: Team
    pairs: Int32s  # (pairs, 2), the slowest first
    scratch_offsets: Int64s  # in bytes, for each block
    steps: float  # about the number until all blocks are done


def schedule_of(family: Family, multiprocessors: int, byte_count: int) -> Schedule:
    """The fastest that fits, or else one that runs a single warp."""
    pairs = np.column_stack(np.triu_indices(len(family), 1)).astype(np.int32)
    narrow, wide = TEAMS
    best = _schedule(narrow, pairs, family.lengths, multiprocessors, byte_count)
    if narrow.panels(family.lengths).max() > 1:
        other = _schedule(wide, pairs, family.lengths, multiprocessors, byte_count)
        # A wide team holds more of the GPU, which other families could use.
        if _WIDE_HANDICAP * other.steps < best.steps and other.scratch_offsets[-1] <= byte_count:
            return other
    return best


def _schedule(
    team: Team, pairs: Int32s, lengths: Int64s, multiprocessors: int, byte_count: int
) -> Schedule:
    """As many blocks as fit, one at least, and then as much scratch for each as it can use."""
    work = team.steps(*lengths[pairs.T])
    pairs = pairs[np.argsort(-work)]
    heights, widths = lengths[pairs.T]

    def needs(ample: bool) -> Int64s:
        """For each block's first pair and all later ones."""
        sizes = np.maximum.accumulate(team.scratch_bytes(heights, widths, ample=ample)[::-1])[::-1]
        return -(-sizes[: multiprocessors * team.blocks] // _ALIGNMENT)

    least, ample, room = needs(False), needs(True), byte_count // _ALIGNMENT
    blocks = max(int(np.searchsorted(least.cumsum(), room, side="right")), 1)
    least, wanted = least[:blocks], (ample - least)[:blocks]
    granted = min(max(room - least.sum(), 0) / max(wanted.sum(), 1), 1)
    offsets = offsets_of(least + (wanted * granted).astype(np.int64)) * _ALIGNMENT
    return Schedule(team, pairs, offsets, max(work.max(), work.sum() / blocks))
