"""The heavy steps that build a library. All devices give the same numbers, bit for bit."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int8s, Int32s, Int64s
from biowarp.multiple.library import Library

DIMENSIONS = 32
UNITS_PER_BIT = 1024
LOWEST_SCORE, HIGHEST_SCORE = -10 * UNITS_PER_BIT, 8 * UNITS_PER_BIT
LEAST_GAP_OPEN = 2.0**-7
CLASSES = 24
"""Residues' classes are below this."""


class Gaps(NamedTuple):
    extend: float  # 0.1 to 0.95
    long: float  # 2^-14 to 1, and at most 4096 over the longest sequence's length
    turn: float  # 2^-10 to 1


class Sites(NamedTuple):
    """A local pair HMM with short and long gaps, whose odds differ from residue to residue.

    An alignment is a rising chain of one or more matches, and weighs the product of:

    - for each match (a, b), its odds. The score s = vectors[a] . duals[b] = duals[a] . vectors[b]
      is held between LOWEST_SCORE and HIGHEST_SCORE. The odds are the float32 whose bits are
      (127 << 23) + (s << 13), which is within 6% of 2^(s / UNITS_PER_BIT).
    - for each match (a, b) that no match (a + 1, b + 1) follows, the last one included,
      gap_open[a] * gap_open[b].
    - for n > 0 residues skipped between two matches in one sequence, extend^(n - 1) + long;
      for residues skipped in both, long * turn.
    """

    vectors: Int8s  # (sites, DIMENSIONS), from -127 to 127
    duals: Int8s
    gap_open: NDArray[np.float32]  # from LEAST_GAP_OPEN to 1
    gaps: Gaps
    facing: Int64s | None = None
    """A sequence may have several runs of sites: x's start at row facing[x, y] when it meets y.

    By default each residue has one site, in the row of its number.
    """

    def first_rows(self, offsets: Int64s) -> Int64s:
        if self.facing is None:
            return np.repeat(offsets[:-1, None], len(offsets) - 1, axis=1)
        return self.facing


class Agreement(NamedTuple):
    """Sums over the entries between each two sequences."""

    sharpness: Int64s  # of the weight's square
    identity: Int64s  # of the weight, where both residues are of one class


class Relaxation(NamedTuple):
    """One round of consistency, for a library p of weights up to CERTAIN.

    For residues a and b of sequences x and y, with x != y,

        total = own[x, y] * CERTAIN * p(a, b) + sum over k of through[sequence of k] p(a, k) p(k, b)

    and the new weight is min(total // divisor[x, y], LARGEST_WEIGHT), if total >= least[x, y].
    Matrices are symmetric, least >= divisor >= 1, and own + the sum of through is at most 2^14.
    """

    through: Int32s  # sequences with 0 cost no work
    own: Int32s
    least: Int32s
    divisor: Int32s


class Steps(Protocol):
    """For one family. Libraries stay on the device; all other arrays are the host's."""

    def posteriors(self, sites: Sites, least: int) -> Library:
        """Each match's probability times CERTAIN, rounded, where that is at least `least` > 0."""

    def agreement(self, library: Library, classes: Bytes) -> Agreement: ...

    def neighbours(self, library: Library, classes: Bytes, votes: Int32s) -> Int32s:
        """What each residue a is aligned with: (residues, CLASSES + 1), for weights up to CERTAIN.

        Entry (a, b) counts votes[sequence of a, sequence of b] times, and a row of votes sums to
        at most 2^16. It adds p(a, b) at b's class. In the last place it adds the lesser of
        p(a, b) and p(a + 1, b + 1), unless a or b ends its sequence.
        """

    def relaxed(self, library: Library, relaxation: Relaxation) -> Library: ...
