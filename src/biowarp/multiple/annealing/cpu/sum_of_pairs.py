"""The classic objective: substitution scores and affine gaps, summed over all pairs of sequences.

A gap at either end of a sequence pays for its length only. Lengths need no counting, since each
aligned pair saves two extensions, and the scheme's matrix holds that saving.

Without a scheme these steps compile to nothing, so the usual objective does not wait for them.
"""

from biowarp.multiple.annealing.compiling import Pointer, step
from biowarp.multiple.annealing.cpu.joining import first_from
from biowarp.multiple.annealing.cpu.scratch import Move, Work
from biowarp.multiple.annealing.layout import (
    DENSE_WINDOW,
    LETTERS,
    MOVING,
    PARKED,
    STAYING,
    UNPAIRED,
    Scheme,
)

# Where the tables of a dense alignment lie in `Work.cells`. A side has SIDE entries in each.
_SIDE = DENSE_WINDOW + 1
_BEST, _ACROSS, _DOWN = (table * _SIDE * _SIDE for table in range(3))
_COUNTS = 3 * _SIDE * _SIDE
_PROFILE = _COUNTS + 2 * _SIDE * LETTERS
_PLACES, _SIZES, _HOLDS = (_PROFILE + _SIDE * LETTERS + table * 2 * _SIDE for table in range(3))
_BOTH, _FIRST_ALONE, _SECOND_ALONE = range(3)


@step
def score_columns(work: Work, scheme: Scheme | None, width: int) -> None:
    """A gap's opening counts in its first column."""
    if scheme is None:
        return
    for column in range(width):
        work.scores[column] = 0
    for x in range(work.sequences):
        for y in range(x):
            _score_two(work, scheme, x, y, 0, width, work.pairing, True)


@step
def gain_of_pairing(work: Work, scheme: Scheme | None, move: Move) -> int:
    """Only pairs of a moving and a staying sequence change, and only within the window."""
    if scheme is None:
        return 0
    old, new = work.first_list, work.second_list
    between = 2 * move.low
    for row in range(move.rows):
        old[row], new[row] = 2 * (move.low + row) + 1, between
        if work.pairing[row] != UNPAIRED:
            new[row] = 2 * (move.low + work.pairing[row]) + 1
            between = new[row] + 1
    gain, low, high = 0, move.low, move.low + move.span
    for x in range(work.sequences):
        if work.sides[x] == MOVING:
            for y in range(work.sequences):
                if work.sides[y] == STAYING:
                    gain += _score_two(work, scheme, x, y, low, high, new, False)
                    gain -= _score_two(work, scheme, x, y, low, high, old, False)
    return gain


@step
def _score_two(
    work: Work, scheme: Scheme, x: int, y: int, low: int, high: int, positions: Pointer, tally: bool
) -> int:
    """Of two sequences, from column `low` up to their first step at or beyond `high`.

    Column c is at position 2c + 1. Lifted rows, which only x has, are at their `positions`.
    """
    columns = work.columns
    x_start, x_stop = work.offsets[x], work.offsets[x + 1]
    y_start, y_stop = work.offsets[y], work.offsets[y + 1]
    a, b = first_from(columns, x_start, x_stop, low), first_from(columns, y_start, y_stop, low)
    at_a = columns[a - 1] if a > x_start else -1
    at_b = columns[b - 1] if b > y_start else -1
    state = _BOTH if at_a == at_b else _FIRST_ALONE if at_a > at_b else _SECOND_ALONE
    total = position = 0
    while position <= 2 * high and a < x_stop and b < y_stop:
        at_a = 2 * columns[a] + 1 if columns[a] >= 0 else positions[~columns[a]]
        at_b = 2 * columns[b] + 1
        position = min(at_a, at_b)
        if at_a == at_b:
            state, score = _BOTH, scheme.matrix[scheme.residues[a], scheme.residues[b]]
        elif at_a < at_b:
            state, score = _FIRST_ALONE, -scheme.gap_open * (state != _FIRST_ALONE and b > y_start)
        else:
            state, score = (
                _SECOND_ALONE,
                -scheme.gap_open * (state != _SECOND_ALONE and a > x_start),
            )
        a, b, total = a + (at_a <= at_b), b + (at_b <= at_a), total + score
        if tally:
            work.scores[position >> 1] += score
    return total


@step
def pair_by_profiles(work: Work, scheme: Scheme | None, move: Move, width: int) -> None:
    """Gotoh's alignment of the two sides' letter counts. Its gap costs are estimates."""
    if scheme is None:
        return
    table = work.cells
    for at in range(_COUNTS, _PLACES):
        table[at] = 0
    for sequence in range(work.sequences):
        stop = work.offsets[sequence + 1]
        for residue in range(
            first_from(work.columns, work.offsets[sequence], stop, move.low), stop
        ):
            column = work.columns[residue]
            if column >= move.low + move.span:
                break
            place = ~column if column < 0 else _SIDE + column - move.low
            table[_COUNTS + place * LETTERS + scheme.residues[residue]] += 1
    rows, span = _list_filled(table, 0, move, width), _list_filled(table, _SIDE, move, width)
    for j in range(span):
        counts = _COUNTS + (_SIDE + table[_PLACES + _SIDE + j]) * LETTERS
        for other in range(LETTERS):
            if table[counts + other]:
                for letter in range(LETTERS):
                    score = table[counts + other] * scheme.matrix[other, letter]
                    table[_PROFILE + j * LETTERS + letter] += score

    for i in range(rows + 1):
        for j in range(span + 1):
            at = i * _SIDE + j
            across = down = best = -PARKED
            if j:
                opening = scheme.gap_open * table[_SIZES + _SIDE + j - 1] * table[_HOLDS + i]
                across = max(table[_ACROSS + at - 1], table[_BEST + at - 1] - opening)
            if i:
                opening = scheme.gap_open * table[_SIZES + i - 1] * table[_HOLDS + _SIDE + j]
                down = max(table[_DOWN + at - _SIDE], table[_BEST + at - _SIDE] - opening)
            if i and j:
                counts, profile = (
                    _COUNTS + table[_PLACES + i - 1] * LETTERS,
                    _PROFILE + (j - 1) * LETTERS,
                )
                best = table[_BEST + at - _SIDE - 1]
                for letter in range(LETTERS):
                    best += table[counts + letter] * table[profile + letter]
            table[_ACROSS + at], table[_DOWN + at] = across, down
            table[_BEST + at] = max(best, across, down) if at else 0

    for row in range(move.rows):
        work.pairing[row] = UNPAIRED
    i, j, state = rows, span, _BEST
    while i and j:
        at = i * _SIDE + j
        if state == _BEST and table[_BEST + at] == table[_ACROSS + at]:
            state = _ACROSS
        elif state == _BEST and table[_BEST + at] == table[_DOWN + at]:
            state = _DOWN
        if state == _BEST:
            i, j = i - 1, j - 1
            work.pairing[table[_PLACES + i]] = table[_PLACES + _SIDE + j]
        else:
            back = 1 if state == _ACROSS else _SIDE
            i, j = i - (state == _DOWN), j - (state == _ACROSS)
            if table[state + at] != table[state + at - back]:
                state = _BEST


@step
def _list_filled(table: Pointer, side: int, move: Move, width: int) -> int:
    """List one side's columns that are not empty, and count them.

    A column's hold estimates the sequences in which a gap before it would be a new one.
    """
    count = size = 0
    for place in range(move.span):
        held = 0
        for letter in range(LETTERS):
            held += table[_COUNTS + (side + place) * LETTERS + letter]
        if held:
            table[_PLACES + side + count], table[_SIZES + side + count] = place, held
            table[_HOLDS + side + count] = held if count == 0 and move.low else min(size, held)
            count, size = count + 1, held
    table[_HOLDS + side + count] = size if move.low + move.span < width else 0
    return count
