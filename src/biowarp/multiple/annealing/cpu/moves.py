"""Choosing the next move: which sequences, which columns, and what to do with them."""

from biowarp.multiple.annealing.compiling import Pointer, step
from biowarp.multiple.annealing.cpu.joining import first_from
from biowarp.multiple.annealing.cpu.scratch import Move, Work
from biowarp.multiple.annealing.layout import (
    ABSENT,
    COLUMN_COST,
    DENSE_CELL_COST,
    DENSE_WINDOW,
    FIRST,
    GAP_SHARERS,
    GRAFT,
    GUIDE_FIELDS,
    JOIN,
    LEAF,
    LONGEST_SHIFTED_BLOCK,
    MIDDLE,
    MOVE_COST,
    MOVING,
    PAIR_STEP_COST,
    PARKED,
    RANDOM_PART,
    REALIGN,
    SHIFT,
    SHORTEST_WINDOW,
    STAYING,
    STOP,
    SUBTREE,
    Rules,
)
from biowarp.multiple.annealing.randomness import below


@step
def next_join(work: Work, guide: Pointer, join: int) -> Move:
    """Park all sequences but those of this join, whose smaller side moves."""
    at = GUIDE_FIELDS * join
    first, middle, stop = guide[at + FIRST], guide[at + MIDDLE], guide[at + STOP]
    rows = span = 0
    for place in range(work.sequences):
        sequence = guide[GUIDE_FIELDS * place + LEAF]
        start, end = work.offsets[sequence], work.offsets[sequence + 1]
        present = first <= place < stop
        if join == 0 or present == (work.sides[sequence] == ABSENT):
            for residue in range(start, end):
                column = work.columns[residue] & (PARKED - 1) if join else residue - start
                work.columns[residue] = column if present else column + PARKED
        if not present:
            work.sides[sequence] = ABSENT
        elif (place < middle) == (middle - first <= stop - middle):
            work.sides[sequence], rows = MOVING, max(rows, work.columns[end - 1] + 1)
        else:
            work.sides[sequence], span = STAYING, max(span, work.columns[end - 1] + 1)
    return Move(JOIN, 0, rows, span, 0, (middle - first) * (stop - middle), 0)


@step
def next_mutation(
    work: Work, rules: Rules, guide: Pointer, width: int, part: int, action: int, key: int
) -> Move:
    moving, gap_start, gap_stop = _choose_sides(work, guide, width, part, key)
    pairs = moving * (work.sequences - moving)
    column_cost = COLUMN_COST + moving * rules.sequence_cost // width
    longest = width
    if rules.sum_of_pairs and action == REALIGN:
        column_cost, longest = DENSE_CELL_COST * DENSE_WINDOW, min(width, DENSE_WINDOW)
    if rules.sum_of_pairs:
        column_cost += PAIR_STEP_COST * pairs
    low, span, distance = 0, width, 0
    if action == SHIFT:  # push a block of columns into the gap beside it
        length = max(gap_stop - gap_start, 1)
        distance = min(1 + below(key, 3, 2 * length), length)
        block = 1 + below(key, 4, LONGEST_SHIFTED_BLOCK)
        low, high = gap_start - block, gap_start + distance
        if below(key, 5, 2):
            low, high, distance = gap_stop - distance, gap_stop + block, -distance
        low = max(low, 0)
        span = min(high, width) - low
    elif action != GRAFT:
        affordable = min(longest, 4 * rules.quota // column_cost)
        span = min(max(affordable >> below(key, 4, 3), SHORTEST_WINDOW), width)
        centre = gap_start if part == GAP_SHARERS else below(key, 5, width)
        low = min(max(centre - span // 2, 0), width - span)
    cost = MOVE_COST + span * column_cost * (3 if action == GRAFT else 1)
    return Move(action, low, span, span, distance, pairs, cost)


@step
def _choose_sides(
    work: Work, guide: Pointer, width: int, part: int, key: int
) -> tuple[int, int, int]:
    """Let the smaller side of a split move. Returns its size, and the columns of a gap nearby."""
    count, offsets, columns = work.sequences, work.offsets, work.columns
    first = below(key, 1, count)
    stop = first + 1
    if part == SUBTREE and count > 2:
        at = GUIDE_FIELDS * below(key, 1, count - 2)
        first, stop = guide[at + FIRST], guide[at + STOP]

    # The first gap after a random residue of the first sequence.
    leader = guide[GUIDE_FIELDS * first + LEAF]
    end = offsets[leader + 1]
    residue = offsets[leader] + below(key, 2, end - offsets[leader])
    while residue + 1 < end and columns[residue + 1] == columns[residue] + 1:
        residue += 1
    gap_start = columns[residue] + 1
    gap_stop = columns[residue + 1] if residue + 1 < end else width

    chosen = 0
    for place in range(count):
        sequence = guide[GUIDE_FIELDS * place + LEAF]
        inside = first <= place < stop
        if part == RANDOM_PART:
            inside |= below(key, 16 + sequence, 2) == 0
        elif part == GAP_SHARERS:
            end = offsets[sequence + 1]
            residue = first_from(columns, offsets[sequence], end, gap_start)
            inside = residue == end or columns[residue] != gap_start
        work.sides[sequence] = MOVING if inside else STAYING
        chosen += inside
    if 2 * chosen > count:
        for sequence in range(count):
            work.sides[sequence] = MOVING + STAYING - work.sides[sequence]
    return min(chosen, count - chosen), gap_start, gap_stop
