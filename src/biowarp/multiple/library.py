"""Sparse weights between the residues of different sequences."""

from dataclasses import dataclass
from typing import Any

WEIGHT_BITS = 12
LARGEST_WEIGHT = (1 << WEIGHT_BITS) - 1
MOST_RESIDUES = 1 << (32 - WEIGHT_BITS)
CERTAIN = 255
"""The weight of probability 1, where weights are probabilities."""


@dataclass(frozen=True, eq=False)
class Library:
    """A symmetric matrix over a family's residues, in compressed rows.

    Its arrays are NumPy's on the CPU and CuPy's on a GPU, and hold the same numbers on both.
    The objective of an alignment is the sum of the weights of the pairs that share a column.
    """

    starts: Any  # int64: residue a has entries[starts[a] : starts[a + 1]]
    entries: Any  # uint32: partner << WEIGHT_BITS | weight; partners rise, and no weight is 0
