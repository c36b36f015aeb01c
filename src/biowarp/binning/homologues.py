"""Pairs of long groups that code for the same protein in different codons.

Two related species have such pairs all along their genomes. One genome has few, its paralogues.
Repeats and overlapping groups do not count, since their third bases agree too.
"""

import numpy as np

from biowarp.binning.graph import Pairs
from biowarp.binning.layout import HOLDER_BITS, THIRD_BITS
from biowarp.binning.profiling import Profiler
from biowarp.compute.arrays import Int64s

_BASES_PER_SLOT = 4
_BASES_IF_CROWDED = 32
_MOST_SLOTS_PER_PIECE = 2
_FEWEST_SLOTS, _MOST_SLOTS = 1 << 19, 1 << 24
_SLOTS_AT_ONCE = 1 << 18
_LEAST_UNLIKE_THIRDS = 3


def find_homologues(profiler: Profiler, spans: Int64s, pieces: int) -> Pairs:
    """The table's size decides which motifs are seen, so only the reads may set it."""
    bases = int(spans.sum())
    slots = min(bases // _BASES_PER_SLOT, _MOST_SLOTS_PER_PIECE * pieces, _MOST_SLOTS)
    slots = max(slots, _FEWEST_SLOTS)
    table = profiler.motif_table(len(spans), slots).reshape(-1, 2)
    blocks = np.split(table, range(_SLOTS_AT_ONCE, len(table), _SLOTS_AT_ONCE))
    keys, counts = np.unique(np.concatenate([_keys(block) for block in blocks]), return_counts=True)
    # One motif is more often a paralogue's, but a crowded table seldom keeps two.
    keys = keys[counts >= (2 if bases < _BASES_IF_CROWDED * slots else 1)]
    return Pairs(keys >> 32, keys & 0xFFFFFFFF)


def _keys(slots: Int64s) -> Int64s:
    """The lower group << 32 | the higher, for each motif that two groups spell differently."""
    holder = (1 << HOLDER_BITS) - 1
    unlike = ~(slots[:, 0] ^ slots[:, 1]) & holder
    shared = (unlike >> THIRD_BITS > 0) & (slots[:, 0] > 0)
    highest, unlike = slots[shared, 0] & holder, unlike[shared]
    thirds = np.bitwise_count((unlike | unlike >> 1) & (1 << THIRD_BITS) // 3)
    keys = (highest ^ unlike) >> THIRD_BITS << 32 | highest >> THIRD_BITS
    drifted: Int64s = keys[thirds >= _LEAST_UNLIKE_THIRDS]
    return drifted
