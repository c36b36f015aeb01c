"""The optimal local alignment of a pair whose score is known, in memory linear in the query.

Columns are kept as checkpoints on a few levels. The top level spans the target, each level below
spans one gap between two checkpoints of the level above, and level 0 holds adjacent columns. The
walk back recomputes what it needs, so it sees the very numbers that a full matrix would hold, and
its path depends on nothing but this rule:

The alignment ends at the first best cell, by target position and then by query position. From there
back, a pair of residues is preferred to a gap in the query, and that to a gap in the target. Each
gap is as short as it can be, and the alignment starts as soon as the score is zero.
"""

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers
from biowarp.compute.jit import helper, kernel
from biowarp.homology.cpu.striped_kernels import (
    Striping,
    advance,
    fill_profile,
    segment_count,
    starts_other_rows,
    state_size,
    stored_e,
    stored_h,
)
from biowarp.sequences import alphabet

GAP = alphabet.SIZE
"""The code of a gap in an aligned row."""

SUMMARY_FIELDS = 8
"""Query start and end, target start and end, identities, positives, gap openings, length."""


@helper
def _restore(
    profile: Integers,
    target: Bytes,
    costs: tuple[int, int, int],
    score: int,
    column: int,
    fan: int,
    origins: Int64s,
    states: Integers,
) -> int:
    """Bring the states after `column` and `column` - 1 residues of the target into level 0.

    If an earlier column reaches `score`, that one takes the place of `column`, and is returned.
    A level has fan + 1 states; origins[level] counts the residues before its first, or is -1.
    """
    size, stride = state_size(profile), 1
    for _ in range(1, len(origins)):
        stride *= fan
    for level in range(len(origins) - 1, -1, -1):
        origin = (column - 1) // (stride * fan) * (stride * fan)
        if origins[level] != origin:
            origins[level] = origin
            state = level * (fan + 1) * size
            if level == len(origins) - 1:
                for at in range(size):
                    states[state + at] = 0
            else:
                checkpoint = fan + 1 + (origin - origins[level + 1]) // (stride * fan)
                for at in range(size):
                    states[state + at] = states[state + checkpoint * size + at]
            while origin < column:
                columns = target[origin : min(origin + stride, column)]
                origin += len(columns)
                best = advance(profile, columns, costs, states, state, state + size)
                state += size
                if best >= score:
                    column = origin
        stride //= fan
    return column


@helper
def _trace(
    profile: Integers,
    matrix: Int32s,
    scored_query: Bytes,
    query: Bytes,
    target: Bytes,
    costs: tuple[int, int, int],
    score: int,
    fan: int,
    origins: Int64s,
    states: Integers,
    query_row: Bytes,
    target_row: Bytes,
    summary: Int64s,
) -> None:
    """Write the aligned rows last column first, and all of the summary but its counts."""
    first_gap, next_gap, _ = costs
    segments, size = segment_count(profile), state_size(profile)
    # row and column count the residues that are left; h is the score of their best alignment.
    row, column, h = 0, len(target), score
    length, inside_query_gap = 0, False
    while h > 0:
        if length == 0 or column <= origins[0]:
            column = _restore(profile, target, costs, score, column, fan, origins, states)
        here = (column - origins[0]) * size
        if length == 0:
            row = 1
            while row < len(query) and stored_h(states, here, segments, row - 1, next_gap) < score:
                row += 1
            summary[1], summary[3] = row, column
        diagonal = stored_h(states, here - size, segments, row - 2, next_gap) if row > 1 else 0
        paired = diagonal + matrix[scored_query[row - 1], target[column - 1]]
        if h == paired and not inside_query_gap:
            row, column, h = row - 1, column - 1, diagonal
            query_row[length], target_row[length] = query[row], target[column]
            length += 1
        elif inside_query_gap or h == stored_e(states, here, segments, row - 1):
            left = stored_h(states, here - size, segments, row - 1, next_gap)
            inside_query_gap = h != left - first_gap
            column, h = column - 1, h + (next_gap if inside_query_gap else first_gap)
            query_row[length], target_row[length] = GAP, target[column]
            length += 1
        else:
            h += first_gap - next_gap
            while row > 1:
                row, h = row - 1, h + next_gap
                query_row[length], target_row[length] = query[row], GAP
                length += 1
                if h == stored_h(states, here, segments, row - 1, next_gap):
                    break
            else:
                raise AssertionError("no alignment has the score that the scan reported")
    summary[0], summary[2], summary[7] = row, column, length


@helper
def _reverse_and_count(
    matrix: Int32s, query_row: Bytes, target_row: Bytes, summary: Int64s
) -> None:
    last = len(query_row) - 1
    for at in range(len(query_row) // 2):
        query_row[at], query_row[last - at] = query_row[last - at], query_row[at]
        target_row[at], target_row[last - at] = target_row[last - at], target_row[at]
    identities = positives = openings = 0
    for at in range(len(query_row)):
        if query_row[at] == GAP:
            openings += query_row[at - 1] != GAP
        elif target_row[at] == GAP:
            openings += target_row[at - 1] != GAP
        else:
            same = query_row[at] == target_row[at]
            identities += same
            positives += same or matrix[query_row[at], target_row[at]] > 0
    summary[4], summary[5], summary[6] = identities, positives, openings


@kernel
def align_boxes(
    striping: Striping,
    scored_queries: Bytes,
    queries: Bytes,
    targets: Bytes,
    boxes: Int64s,
    scores: Int32s,
    fan: int,
    origins: Int64s,
    states: Integers,
    query_rows: Bytes,
    target_rows: Bytes,
    summaries: Int64s,
) -> None:
    """Align within each box, whose best score is given: positive, and below the lanes' maximum.

    `scored_queries` is `queries` after masking. `origins` has a place for each level that the
    widest box needs. All boxes' rows are written end to end, and positions count from each corner.
    """
    start, profile = 0, striping.profile
    for box in range(len(boxes)):
        scored_query = scored_queries[boxes[box, 0] : boxes[box, 1]]
        if starts_other_rows(boxes, box):
            profile = striping.profile[: fill_profile(striping, scored_query)]
        target = targets[boxes[box, 2] : boxes[box, 3]]
        levels, span = 0, 1
        while levels == 0 or span < len(target):
            origins[levels] = -1
            levels, span = levels + 1, span * fan
        summary = summaries[box]
        _trace(
            profile,
            striping.matrix,
            scored_query,
            queries[boxes[box, 0] : boxes[box, 1]],
            target,
            striping.costs,
            scores[box] + 0,
            fan,
            origins[:levels],
            states,
            query_rows[start:],
            target_rows[start:],
            summary,
        )
        end = start + summary[7]
        _reverse_and_count(striping.matrix, query_rows[start:end], target_rows[start:end], summary)
        start = end
