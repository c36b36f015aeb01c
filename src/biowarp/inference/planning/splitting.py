"""Splits a question into groups of variables, where their trees together cost less than one.

In a Bayesian network, a variable that nobody asks about may drop out with its table. So in a
diagnostic network of thousands of findings, each posterior is easy while all at once are hopeless.
"""

from collections.abc import Callable

from biowarp.compute.arrays import Int64s

_SECONDS_TO_PLAN_A_GROUP = 0.02
_SMALLEST_GAIN = 4  # over the evidence alone, which every group pays for again


def group_ends(asked: Int64s, seconds_for: Callable[[Int64s], float], limit: float) -> list[int]:
    """The ends of groups that take under `limit` seconds in all, or else of one."""
    floor = seconds_for(asked[:0]) + _SECONDS_TO_PLAN_A_GROUP

    def split(first: int, last: int, limit: float) -> tuple[float, list[int]]:
        whole = seconds_for(asked[first:last]) + _SECONDS_TO_PLAN_A_GROUP
        limit = min(limit, whole)
        if last - first > 1 and limit > _SMALLEST_GAIN * floor:
            middle = (first + last) // 2
            early, early_ends = split(first, middle, limit - floor)
            if early + floor < limit:
                late, late_ends = split(middle, last, limit - early)
                if early + late < whole:
                    return early + late, early_ends + late_ends
        return whole, [last]

    seconds, ends = split(0, len(asked), limit)
    return ends if seconds < limit else [len(asked)]
