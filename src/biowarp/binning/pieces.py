"""Trimmed reads, cut into pieces of one size in memory, so that kernels need no offsets."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int32s, Int64s

Words = NDArray[np.uint64]

PIECE_WORDS = 5
PIECE_BASES = 32 * PIECE_WORDS
SHORTEST_PIECE = 30
MOST_PIECES = (1 << 31) - 2

_FRAGMENTS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Pieces:
    """A fragment is a pair, or a single read. Its pieces lie together: mate 1's, then mate 2's.

    A read longer than PIECE_BASES is cut evenly into the fewest pieces. One that trimming leaves
    shorter than SHORTEST_PIECE has none, so a fragment may have none. Only the cut of a primer can
    leave a shorter piece.
    """

    words: Words
    """Flat, PIECE_WORDS a piece. Base i is in bits 2 x (i % 32) of word i // 32, as A 0, C 1, G 2
    and T 3. Bits beyond the length are 0. One spare word ends the array."""
    lengths: Bytes
    fragment_starts: Int32s
    """Each fragment's first piece, and the number of pieces."""
    sample_starts: Int64s
    """Each sample's first fragment, and the number of fragments."""

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def nbytes(self) -> int:
        return self.words.nbytes + self.lengths.nbytes + self.fragment_starts.nbytes

    @property
    def fragments(self) -> int:
        return len(self.fragment_starts) - 1

    @property
    def samples(self) -> int:
        return len(self.sample_starts) - 1

    def fragment_blocks(self) -> Iterator[tuple[int, int, int]]:
        """Each block's sample, first fragment and end. They keep temporary arrays small."""
        for sample, (first, last) in enumerate(itertools.pairwise(self.sample_starts.tolist())):
            for start in range(first, last, _FRAGMENTS_AT_ONCE):
                yield sample, start, min(start + _FRAGMENTS_AT_ONCE, last)
