"""From the runs that a tape scan marked to stretches that hold whole alignments.

Both ends of a stretch are proved, not guessed. Raising all cells of a column by a large offset
singles out the paths that cross it. Once no cell is above the offset, each of those paths has
fallen to zero, and no optimal alignment does that.
"""

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers
from biowarp.compute.jit import helper, kernel
from biowarp.homology.cpu.striped_kernels import (
    Striping,
    advance,
    fill_profile,
    starts_other_rows,
    state_size,
)

OFFSET = 4096
"""Well above what chance reaches. A path that reaches it unaided only makes a stretch longer."""

_STEP = 16  # columns between looks at the best score
_FIRST_REACH = 64


@helper
def _run_while_alive(
    profile: Integers, costs: tuple[int, int, int], columns: Bytes, cutoff: int, state: Integers
) -> tuple[bool, int, int]:
    """Whether the raised paths fall within these columns; their best score; and its last column.

    That is the last column, or a few more, in which one of them has the cutoff or more; else 0.
    """
    best = end = 0
    for start in range(0, len(columns), _STEP):
        step = columns[start : start + _STEP]
        reached = advance(profile, step, costs[0], costs[1], costs[2], state, 0, 0) - OFFSET
        if reached <= 0:
            return True, best, end
        best, end = max(best, reached), start + len(step) if reached >= cutoff else end
    return False, best, end


@kernel
def settle_runs(
    striping: Striping,
    queries: Bytes,
    tape: Bytes,
    runs: Int64s,
    cutoffs: Int32s,
    state: Integers,
    scores: Int32s,
) -> None:
    """Fit each run to hold all alignments whose heads touch it, and write the best one's score.

    A run is a box, followed by the start and the stop of its target. They are sorted by rows and
    then by columns. One that an earlier run takes in scores 0. No score may saturate a lane.
    """
    first_gap, next_gap, limit = costs = striping.costs
    profile, reach, run = striping.profile, _FIRST_REACH, 0
    while run < len(runs):
        if starts_other_rows(runs, run):
            query = queries[runs[run, 0] : runs[run, 1]]
            profile, reach = striping.profile[: fill_profile(striping, query)], reach // 2
        size, cutoff = state_size(profile), cutoffs[run] + 0
        marked, stop, first, last = runs[run, 2], runs[run, 3], runs[run, 4], runs[run, 5]

        # Until it reaches the run, a head scores less than the cutoff.
        reach = max(reach, _FIRST_REACH)
        while marked - reach > first:
            for at in range(size):
                state[at] = OFFSET + cutoff
            if _run_while_alive(profile, costs, tape[marked - reach : marked], cutoff, state)[0]:
                break
            reach += reach // (2 * _STEP) * _STEP
        start = end = column = max(marked - reach, first)

        for at in range(size):
            state[at] = 0
        best, reached, following = 0, 0, run + 1
        while column < last:
            while (
                following < len(runs)
                and not starts_other_rows(runs, following)
                and runs[following, 2] < min(max(column, stop) + reach, last)
            ):
                stop, scores[following] = max(stop, runs[following, 3]), 0
                following += 1
            if column >= stop and reached < cutoff:
                break
            step = tape[column : min(column + _STEP, last)]
            reached = advance(profile, step, first_gap, next_gap, limit, state, 0, 0)
            best, column = max(best, reached), column + len(step)
            end = column if reached >= cutoff else end

        for at in range(size):
            state[at] += OFFSET
        _, later_best, later_end = _run_while_alive(
            profile, costs, tape[column:last], cutoff, state
        )
        runs[run, 2], runs[run, 3] = start, column + later_end if later_end else end
        scores[run] = max(best, later_best)
        run = following
