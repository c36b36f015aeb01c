"""How posteriors are computed, in the terms that all devices share.

A pair's first sequence gives the rows. The columns are cut into strips, and each vector lane or GPU
thread takes one strip, a row behind its neighbour; the strips that run together form a panel. Sums
of weights are float32, never fused, with one order of operations. With `entering` for the weight
that opens a gap, both directions keep

    short gaps, down and across:  short = entering + extend * short
    the long gap down:            down = down + entering
    the long gap across:          across = across + (entering + turn * down)
    gaps, before those updates:   (short down + short across) + long * (down + across)

    forward:   match = odds * diagonal;  entering = match * opens;  cell = match + gaps
    backward:  rest = diagonal + opens * gaps;  entering = diagonal;  cell = odds * rest

The long gap never decays, so an alignment starts as a long gap across that enters every row, and
the total is what leaves one more row that nothing enters. Beyond the sequences nothing opens a gap.

A strip has its own exponent in each row: the one that brings the long gap that enters it to between
UNIT and 2 UNIT. That gap holds all weight behind it, so nothing that matters is far below it.
Scaling by powers of two is exact, so the number of lanes does not show in the result.

The forward pass leaves one word a cell for the backward pass: the score, and below it the match's
weight rounded to MATCH_BITS. That rounding moves a probability by less than a thousandth of itself.
"""

import numpy as np
from numpy.typing import NDArray

from biowarp.multiple.library import CERTAIN
from biowarp.multiple.pairs.steps import Gaps

STRIP = 8
MANTISSA_BITS = 23
BIAS = 127
SCORE_SHIFT = 13
"""From a score to the bits of its odds."""
MATCH_BITS = 17
"""Of a positive float32's 31."""
UNIT_EXPONENT = BIAS - 30
"""Low, since weights can grow far more along a strip than they can shrink."""
UNIT = UNIT_EXPONENT << MANTISSA_BITS
NEGLIGIBLE = (BIAS - 96) << MANTISSA_BITS
"""Short gaps are held above this, since denormal numbers are slow."""


def constants(gaps: Gaps, least: int) -> NDArray[np.float32]:
    """Extend, long, turn, what the total divides, and the least weight that rounds to `least`."""
    return np.array([*gaps, CERTAIN * gaps.turn / gaps.long, least - 0.5], np.float32)


def most_per_residue(least: int) -> int:
    """A residue's probabilities with one other sequence sum to 1 at most."""
    return int((CERTAIN + 1) / (least - 0.5)) + 1
