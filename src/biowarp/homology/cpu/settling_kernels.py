"""From the runs that a tape scan marked to stretches that hold whole alignments.

Both ends of a stretch are proved, not guessed. Raising all cells of a column by a large offset
singles out the paths that cross it. Once no cell is above the offset, each of those paths has
fallen to zero, and no optimal alignment does that.
"""

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import largest_lane, load, maximum, splat, store, subtract_to_zero
from biowarp.homology.cpu.striped_kernels import (
    Striping,
    advance_lanes,
    fill_profile,
    segment_count,
    starts_other_rows,
    state_size,
)

OFFSET = 4096
"""Well above what chance reaches. A path that reaches it unaided only makes a stretch longer."""

_STEP = 16  # columns between looks at the best score
_FIRST_REACH = 64


@helper
def _step(
    profile: Integers,
    costs: tuple[int, int, int],
    columns: Bytes,
    offset: int,
    state: Integers,
    lane_bests: Integers,
) -> int:
    """The best score above the offset in these columns, by which it also raises `lane_bests`."""
    bests = advance_lanes(profile, columns, costs, state, 0, 0)
    bests = subtract_to_zero(bests, splat(state, offset))
    store(lane_bests, 0, maximum(load(lane_bests, 0), bests))
    best: int = largest_lane(bests)
    return best


@helper
def _run_while_alive(
    profile: Integers,
    costs: tuple[int, int, int],
    columns: Bytes,
    cutoff: int,
    state: Integers,
    lane_bests: Integers,
) -> tuple[bool, int]:
    """Whether the raised paths fall within these columns, and where they last have the cutoff."""
    end = 0
    for start in range(0, len(columns), _STEP):
        step = columns[start : start + _STEP]
        reached = _step(profile, costs, step, OFFSET, state, lane_bests)
        if reached == 0:
            return True, end
        end = start + len(step) if reached >= cutoff else end
    return False, end


@kernel
def settle_runs(
    striping: Striping,
    queries: Bytes,
    tape: Bytes,
    runs: Int64s,
    cutoffs: Int32s,
    state: Integers,
    lane_bests: Integers,
    scores: Int32s,
    end_rows: Int64s,
) -> None:
    """Fit each run to hold all alignments whose heads touch it, and write the best one's score.

    A run is a box, followed by the start and the stop of its target. They are sorted by rows and
    then by columns. One that an earlier run takes in scores 0. No score may saturate a lane.
    `end_rows` gets the start and the stop of the query's rows in which those alignments may end.
    """
    costs = striping.costs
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
            before = tape[marked - reach : marked]
            if _run_while_alive(profile, costs, before, cutoff, state, lane_bests)[0]:
                break
            reach += reach // (2 * _STEP) * _STEP
        start = end = column = max(marked - reach, first)

        for at in range(size):
            state[at] = 0
        store(lane_bests, 0, splat(state, 0))
        reached, following = 0, run + 1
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
            reached = _step(profile, costs, step, 0, state, lane_bests)
            column += len(step)
            end = column if reached >= cutoff else end

        for at in range(size):
            state[at] += OFFSET
        _, later = _run_while_alive(profile, costs, tape[column:last], cutoff, state, lane_bests)
        runs[run, 2], runs[run, 3] = start, column + later if later else end
        scores[run] = largest_lane(load(lane_bests, 0))
        end_rows[run, 0] = end_rows[run, 1] = runs[run, 1] - runs[run, 0]
        for lane in range(len(lane_bests)):
            if lane_bests[lane] >= cutoff:
                end_rows[run, 0] = min(end_rows[run, 0], lane * segment_count(profile))
                end_rows[run, 1] = (lane + 1) * segment_count(profile)
        run = following
