"""One thread's working memory."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.multiple.annealing.layout import MOST_PARTNERS

BLOCK = 16
"""Prefix maxima are kept in blocks of this many, each updated by a few vector instructions."""
SINKS = 8
"""Entries that do not count are added to spare sums, which saves a branch."""

# Rows of `Scratch.lists`. Later steps of a move reuse those of earlier ones.
HEADS, PAIRING, TOUCHED, CELL_STARTS, WITHIN_BLOCKS, BEFORE_BLOCKS = range(6)
# Rows of `Scratch.sums`.
SUMS, GAINED, LOST, NEW_SCORES = range(4)


class Scratch(NamedTuple):
    sides: Int32s  # by sequence
    links: Int32s  # by residue: the next moving residue of its column, or -1
    lists: Int32s
    sums: Int64s
    cells: Int32s  # (column, weight, value of the best chain that ends here)


def new_scratch(sequences: int, residues: int, widest: int) -> Scratch:
    length = 2 * (widest + BLOCK + SINKS)
    return Scratch(
        np.empty(sequences, np.int32),
        np.empty(residues, np.int32),
        np.empty((6, length), np.int32),
        np.empty((4, length), np.int64),
        np.empty((widest * MOST_PARTNERS, 3), np.int32),
    )


def scratch_bytes(residues: int, widest: int) -> int:
    return 4 * residues + (112 + 12 * MOST_PARTNERS) * (widest + BLOCK + SINKS)
