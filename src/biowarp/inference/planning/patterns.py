"""What a batch of cases has in common, and what a lone case knows."""

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.inference.layout import KEPT
from biowarp.inference.planning.problem import Goal, Pattern
from biowarp.inference.questions import UNOBSERVED


def shared_pattern(goal: Goal, states: Int32s, likelihood_starts: Int64s) -> Pattern:
    """That of one case names no state, so that its program serves the next case too."""
    lowest, highest = states.min(axis=0), states.max(axis=0)
    always, many = (lowest >= 0) & (goal.stages != KEPT), len(states) > 1
    is_known = always & (lowest == highest) & many
    known = np.where(is_known, lowest, UNOBSERVED).astype(np.int32)
    return Pattern(known, always & ~is_known, (highest >= 0) & ~always, likelihood_starts, many)


def own_pattern(goal: Goal, states: Int32s, likelihood_starts: Int64s) -> Pattern:
    """For one case's row of states."""
    sometimes = (states >= 0) & (goal.stages == KEPT)
    known = np.where(sometimes, np.int32(UNOBSERVED), states)
    return Pattern(known, np.zeros_like(sometimes), sometimes, likelihood_starts, many=False)
