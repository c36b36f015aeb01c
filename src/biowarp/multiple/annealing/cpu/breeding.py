"""Progressive starts, and one generation of selection, crossover and mutation."""

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.multiple.annealing.cpu.crossover import take_better_blocks
from biowarp.multiple.annealing.cpu.joining import (
    first_from,
    lift,
    merge,
    pair_best,
    put_back,
    weigh,
)
from biowarp.multiple.annealing.cpu.scratch import GAINED, LOST, PAIRING, Scratch
from biowarp.multiple.annealing.layout import (
    ABSENT,
    CHAIN_BITS,
    COLUMN_COST,
    FIRST,
    FITNESS,
    GAP_SHARERS,
    GRAFT,
    LEAF,
    LONGEST_SHIFTED_BLOCK,
    MIDDLE,
    MOVE_COST,
    MOVING,
    PARKED,
    RANDOM_PART,
    SHAKE,
    SHIFT,
    SHORTEST_WINDOW,
    STAYING,
    STOP,
    SUBTREE,
    UNPAIRED,
    WIDTH,
    Individuals,
    Problem,
    Round,
    Rules,
)
from biowarp.multiple.annealing.randomness import allowance, below, branch
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS

_at = np.uint64


@kernel
def start(
    problem: Problem,
    rules: Rules,
    guide: Int32s,
    columns: Int32s,
    scores: Int64s,
    scratch: Scratch,
) -> int:
    """Align along the guide. Returns the width, or 0 if `scores` has too few columns."""
    offsets, sides = problem.offsets, scratch.sides
    for sequence in range(len(sides)):
        sides[sequence] = ABSENT
        for residue in range(offsets[sequence], offsets[sequence + 1]):
            columns[residue] = PARKED + residue - offsets[sequence]
    width = 0
    for join in range(len(sides) - 1):
        first, middle, stop = guide[join, FIRST], guide[join, MIDDLE], guide[join, STOP]
        rows = span = 0
        for place in range(first, stop):
            sequence = guide[place, LEAF]
            for residue in range(_at(offsets[sequence]), _at(offsets[sequence + 1])):
                columns[residue] -= PARKED
            end = columns[offsets[sequence + 1] - 1] + 1
            if (place < middle) == (middle - first <= stop - middle):
                sides[sequence], rows = MOVING, max(rows, end)
            else:
                sides[sequence], span = STAYING, max(span, end)
        lift(offsets, columns, columns, 0, rows, scratch)
        coarseness = _coarseness((middle - first) * (stop - middle), rules.longest)
        pair_best(problem, columns, 0, rows, span, coarseness, 0, scratch)
        width = merge(offsets, columns, scores, span, 0, rows, span, scratch)
        if width == 0 or stop - first == len(sides):
            break
        for place in range(first, stop):
            sequence = guide[place, LEAF]
            sides[sequence] = ABSENT
            for residue in range(_at(offsets[sequence]), _at(offsets[sequence + 1])):
                columns[residue] += PARKED
    return width


@kernel
def add_scores(problem: Problem, columns: Int32s, first: int, stop: int, scores: Int64s) -> None:
    """Add the weight of each pair that shares a column, at its residue with the lower number."""
    for residue in range(first, stop):
        column, total = columns[residue], 0
        at = problem.starts[residue + 1] - 1
        while at >= problem.starts[residue] and problem.entries[_at(at)] >> WEIGHT_BITS > residue:
            entry = problem.entries[_at(at)]
            total += (entry & LARGEST_WEIGHT) * (columns[_at(entry >> WEIGHT_BITS)] == column)
            at -= 1
        scores[column] += total


@helper
def _coarseness(sequence_pairs: int, longest: int) -> int:
    bits = 0
    while sequence_pairs * longest * LARGEST_WEIGHT >> (CHAIN_BITS + bits):
        bits += 1
    return bits


@kernel
def breed(
    problem: Problem,
    rules: Rules,
    now: Round,
    recipes: Int32s,
    islands: Int32s,
    guides: Int32s,
    parents: Individuals,
    children: Individuals,
    first: int,
    stop: int,
    scratch: Scratch,
) -> None:
    for row in range(first, stop):
        key = branch(branch(rules.seed, rules.first_individual + row), now.generation)
        parent, mate, elite = _select(parents.vitals, islands[row], row, now.migrating, key)
        temperature = 0 if elite else now.temperature
        columns, scores = children.columns[row], children.scores[row]
        width = _copy(parents, parent, columns, scores)
        grafts = mate != parent and below(key, 2, 100) < rules.graft_percent
        spent = move = 0
        while spent < rules.quota:
            move_key = branch(key, 8 + move)
            recipe = below(move_key, 0, len(recipes))
            part, action = recipes[recipe, 0], recipes[recipe, 1]
            if move == 0 and grafts:
                part, action = SUBTREE, GRAFT
            width, cost = _mutate(
                problem, rules, guides[row], columns, scores, width, part, action,
                parents.columns[mate], parents.vitals[mate, WIDTH], move_key, temperature, scratch,
            )  # fmt: skip
            if width == 0:
                width = _copy(parents, parent, columns, scores)
            spent, move = spent + cost, move + 1
        for turn in range(2):
            other = mate if turn else parent
            width = take_better_blocks(
                columns, scores, width, parents.columns[other], parents.scores[other],
                branch(key, 3), 0 if turn else temperature, scratch,
            )  # fmt: skip
        fitness = 0
        for column in range(width):
            fitness += scores[column]
        if elite and fitness < parents.vitals[parent, FITNESS]:
            width, fitness = (
                _copy(parents, parent, columns, scores),
                parents.vitals[parent, FITNESS],
            )
        children.vitals[row, FITNESS], children.vitals[row, WIDTH] = fitness, width


@helper
def _select(
    vitals: Int64s, island: Int32s, row: int, migrating: int, key: int
) -> tuple[int, int, bool]:
    """A row's parent, its mate, and whether it is the island's elite, which never gets worse.

    Each row continues itself, except that the worst gives way to the best, or to the best of the
    island before. The mate wins a tournament of two.
    """
    first, stop = island[0], island[1]
    best, worst = _extremes(vitals, first, stop)
    parent = row
    if row == worst:
        parent = _extremes(vitals, island[2], island[3])[0] if migrating else best
        if row == best and vitals[parent, FITNESS] <= vitals[row, FITNESS]:
            parent = row
    mate, rival = first + below(key, 0, stop - first), first + below(key, 1, stop - first)
    if mate == parent or (rival != parent and vitals[rival, FITNESS] > vitals[mate, FITNESS]):
        mate = rival
    return parent, mate, row == best


@helper
def _extremes(vitals: Int64s, first: int, stop: int) -> tuple[int, int]:
    best = worst = first
    for row in range(first, stop):
        if vitals[row, FITNESS] > vitals[best, FITNESS]:
            best = row
        if vitals[row, FITNESS] <= vitals[worst, FITNESS]:
            worst = row
    return best, worst


@helper
def _copy(parents: Individuals, parent: int, columns: Int32s, scores: Int64s) -> int:
    width: int = parents.vitals[parent, WIDTH]
    for residue in range(len(columns)):
        columns[residue] = parents.columns[parent, residue]
    for column in range(width):
        scores[column] = parents.scores[parent, column]
    return width


@helper
def _mutate(
    problem: Problem,
    rules: Rules,
    guide: Int32s,
    columns: Int32s,
    scores: Int64s,
    width: int,
    part: int,
    action: int,
    mate_columns: Int32s,
    mate_width: int,
    key: int,
    temperature: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Returns the width, or 0 if the alignment is spoilt, and the work that the move counts as."""
    offsets, count = problem.offsets, len(scratch.sides)
    pairing, gained, lost = scratch.lists[PAIRING], scratch.sums[GAINED], scratch.sums[LOST]
    moving, gap_start, gap_stop = _choose_sides(offsets, guide, columns, width, part, key, scratch)
    column_cost = COLUMN_COST + moving * rules.sequence_cost // width
    low, span, distance = 0, width, 0
    if action == SHIFT:
        low, span, distance = _shift_window(gap_start, gap_stop, width, key)
    elif action != GRAFT:
        affordable = rules.quota // column_cost
        span = min(max(min(width, affordable) >> below(key, 4, 4), SHORTEST_WINDOW), width)
        centre = gap_start if part == GAP_SHARERS else below(key, 5, width)
        low = min(max(centre - span // 2, 0), width - span)
    cost = MOVE_COST + span * column_cost * (3 if action == GRAFT else 1)
    if moving == 0:
        return width, MOVE_COST

    rows = span
    lift(offsets, columns, columns, low, rows, scratch)
    if action == GRAFT:
        for column in range(span):
            lost[column] = weigh(problem, columns, column, column, scratch)
        rows = mate_width
        lift(offsets, columns, mate_columns, low, rows, scratch)
    if action == SHIFT:
        for row in range(rows):
            pairing[row] = row + distance if 0 <= row + distance < span else UNPAIRED
    else:
        coarseness = _coarseness(moving * (count - moving), rules.longest)
        noise_key = branch(key, 6) | 1 if action == SHAKE else 0
        pair_best(problem, columns, low, rows, span, coarseness, noise_key, scratch)

    gain, changed = 0, False
    for row in range(rows):
        gained[row] = 0
        if action != GRAFT:
            lost[row] = 0
            if pairing[row] == row:
                continue
            lost[row] = weigh(problem, columns, row, low + row, scratch)
        column = PARKED if pairing[row] == UNPAIRED else low + pairing[row]
        gained[row] = weigh(problem, columns, row, column, scratch)
        gain, changed = gain + gained[row] - lost[row], True
    # A graft is a crossover: it faces Metropolis's test block by block, after the mutations.
    if action == GRAFT or (changed and -gain <= allowance(key, 7, temperature)):
        merged = merge(offsets, columns, scores, width, low, rows, span, scratch)
        if merged or action == GRAFT:
            return merged, cost
    put_back(columns, low, rows, scratch)
    return width, cost


@helper
def _choose_sides(
    offsets: Int64s,
    guide: Int32s,
    columns: Int32s,
    width: int,
    part: int,
    key: int,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Let the smaller side of a split move. Returns its size, and the columns of a gap nearby."""
    sides = scratch.sides
    count = len(sides)
    first = below(key, 1, count)
    stop = first + 1
    if part == SUBTREE and count > 2:
        join = below(key, 1, count - 2)
        first, stop = guide[join, FIRST], guide[join, STOP]

    # The first gap after a random residue of the first sequence.
    leader = guide[first, LEAF]
    end = offsets[leader + 1]
    residue = offsets[leader] + below(key, 2, end - offsets[leader])
    while residue + 1 < end and columns[residue + 1] == columns[residue] + 1:
        residue += 1
    gap_start = columns[residue] + 1
    gap_stop = columns[residue + 1] if residue + 1 < end else width

    chosen = 0
    for place in range(count):
        sequence = guide[place, LEAF]
        inside = first <= place < stop
        if part == RANDOM_PART:
            inside |= below(key, 16 + sequence, 2) == 0
        elif part == GAP_SHARERS:
            end = offsets[sequence + 1]
            residue = first_from(columns, offsets[sequence], end, gap_start)
            inside = residue == end or columns[residue] != gap_start
        sides[sequence] = MOVING if inside else STAYING
        chosen += inside
    if 2 * chosen > count:
        for sequence in range(count):
            sides[sequence] = MOVING + STAYING - sides[sequence]
    return min(chosen, count - chosen), gap_start, gap_stop


@helper
def _shift_window(gap_start: int, gap_stop: int, width: int, key: int) -> tuple[int, int, int]:
    """The start, span and distance that push a block of columns into the gap beside it."""
    length = max(gap_stop - gap_start, 1)
    distance = min(1 + below(key, 3, 2 * length), length)
    block = 1 + below(key, 4, LONGEST_SHIFTED_BLOCK)
    low, high = gap_start - block, gap_start + distance
    if below(key, 5, 2):
        low, high, distance = gap_stop - distance, gap_stop + block, -distance
    return max(low, 0), min(high, width) - max(low, 0), distance


@kernel
def fill_support(problem: Problem, columns: Int32s, first: int, stop: int, support: Int64s) -> None:
    for residue in range(first, stop):
        total = 0
        for at in range(_at(problem.starts[residue]), _at(problem.starts[residue + 1])):
            entry = problem.entries[at]
            together = columns[_at(entry >> WEIGHT_BITS)] == columns[residue]
            total += (entry & LARGEST_WEIGHT) * together
        support[residue] = total
