"""Progressive starts, and generations of selection, crossover and mutation."""

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import kernel
from biowarp.multiple.annealing.compiling import Pointer, address_of, inlined, step
from biowarp.multiple.annealing.cpu import counters, sum_of_pairs
from biowarp.multiple.annealing.cpu.chains import pair_by_library, pair_leftovers
from biowarp.multiple.annealing.cpu.crossover import take_better_blocks
from biowarp.multiple.annealing.cpu.joining import lift, merge, put_back, score_columns, weigh
from biowarp.multiple.annealing.cpu.moves import next_join, next_mutation
from biowarp.multiple.annealing.cpu.scratch import Move, Work, work_on
from biowarp.multiple.annealing.layout import (
    FITNESS,
    GRAFT,
    GUIDE_FIELDS,
    JOIN,
    MOST_MATES,
    PARKED,
    REALIGN,
    SHIFT,
    SUBTREE,
    UNPAIRED,
    WIDTH,
    Individuals,
    Problem,
    Round,
    Rules,
    Scheme,
)
from biowarp.multiple.annealing.randomness import allowance, below, branch
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS


@kernel
def breed(
    problem: Problem,
    scheme: Scheme | None,
    rules: Rules,
    rounds: Int64s,
    recipes: Int32s,
    islands: Int32s,
    guides: Int32s,
    current: Individuals,
    spare: Individuals,
    fitness: Int64s,
    counts: Int64s,
    stop: int,
    narrow: Int32s,
    wide: Int64s,
) -> None:
    """Make children up to number `stop`, counting through all `rounds`, and note their `fitness`.

    The rounds write to `spare` and `current` in turn. Threads share `counts`: of the children
    begun, and of those finished. A thread waits only for children that others are making.
    """
    begun, finished = address_of(counts, 0), address_of(counts, 1)
    for _ in range(stop):
        child = counters.add(begun, 1)
        if child >= stop:
            break
        turn, row = divmod(child, fitness.shape[1])
        now = Round(rounds[turn, 0], rounds[turn, 1], rounds[turn, 2])
        parents, children = (spare, current) if turn % 2 else (current, spare)
        counters.wait_for(finished, child - row)
        fitness[turn, row], children.vitals[row, WIDTH] = _make_child(
            problem, scheme, rules, now, recipes, islands, guides, parents, children, row,
            narrow, wide,
        )  # fmt: skip
        children.vitals[row, FITNESS] = fitness[turn, row]
        counters.add(finished, 1)


@inlined
def _make_child(
    problem: Problem,
    scheme: Scheme | None,
    rules: Rules,
    now: Round,
    recipes: Int32s,
    islands: Int32s,
    guides: Int32s,
    parents: Individuals,
    children: Individuals,
    row: int,
    narrow: Int32s,
    wide: Int64s,
) -> tuple[int, int]:
    """Returns its vitals. Starts and mutations share a loop, so that it compiles once."""
    work = work_on(problem, children.columns, children.scores, row, narrow, wide)
    residues, starting = children.columns.shape[1], now.generation == 0
    guide = address_of(guides, row * work.sequences * GUIDE_FIELDS)
    key = branch(branch(rules.seed, rules.first_individual + row), now.generation)
    parent, mate, elite = _select(parents.vitals, address_of(islands, 4 * row), row, now, key)
    temperature = 0 if elite else now.temperature
    grafts = mate != parent and below(key, 2, 100) < rules.graft_percent
    crosses = not starting and below(key, 4, 100) < rules.crossover_percent
    width = 0 if starting else _copy(work, parents, parent)
    first, size = islands[row, 0], islands[row, 1] - islands[row, 0]
    for turn in range(min(size, MOST_MATES) if crosses else 0):
        other = first + (mate - first + turn) % size
        if other != parent:
            columns = address_of(parents.columns, other * residues)
            scores = address_of(parents.scores, other * work.widest)
            width = take_better_blocks(work, width, columns, scores)

    spent = turn = 0
    while turn < work.sequences - 1 if starting else spent < rules.quota:
        move_key = branch(key, 8 + turn)
        if starting:
            move = next_join(work, guide, turn)
            width = move.span
        else:
            recipe = below(move_key, 0, len(recipes))
            part, action = recipes[recipe, 0], recipes[recipe, 1]
            if turn == 0 and grafts:
                part, action = SUBTREE, GRAFT
            move = next_mutation(work, rules, guide, width, part, action, move_key)
        spent, turn = spent + move.cost, turn + 1
        if move.sequence_pairs == 0:
            continue

        lift(work, work.columns, move.low, move.rows)
        if move.action == GRAFT:  # the subtree leaves its columns and takes the mate's arrangement
            for column in range(move.span):
                work.lost[column] = weigh(work, column, column, column)[0]
            move = Move(GRAFT, 0, parents.vitals[mate, WIDTH], width, 0, move.sequence_pairs, 0)
            lift(work, address_of(parents.columns, mate * residues), 0, move.rows)
        if move.action == SHIFT:
            for at in range(move.rows):
                inside = 0 <= at + move.distance < move.span
                work.pairing[at] = at + move.distance if inside else UNPAIRED
        elif rules.sum_of_pairs and move.action == REALIGN:
            sum_of_pairs.pair_by_profiles(work, scheme, move, width)
        else:
            pair_by_library(work, move, rules.longest, move_key)
            pair_leftovers(work.pairing, move.rows, move.span)

        # A graft faces Metropolis's test later, once mutations have mended it.
        forced = move.action in (JOIN, GRAFT)
        changed, gain = move.action == JOIN, 0
        if move.action != JOIN:
            changed, gain = _weigh_changes(work, move, not rules.sum_of_pairs)
        if rules.sum_of_pairs and changed and not forced:
            gain = sum_of_pairs.gain_of_pairing(work, scheme, move)
        merged = 0
        if changed and (forced or -gain <= allowance(move_key, 7, temperature)):
            merged = merge(work, move, width)
        if merged:
            width = merged
        elif starting:
            return 0, 0
        elif forced:
            width = _copy(work, parents, parent)
        else:
            put_back(work, move.low, move.rows)

    if rules.sum_of_pairs:
        sum_of_pairs.score_columns(work, scheme, width)
    elif starting:
        score_columns(work, width)
    fitness = 0
    for column in range(width):
        fitness += work.scores[column]
    loss = parents.vitals[parent, FITNESS] - fitness
    if not starting and (elite or grafts) and loss > allowance(key, 3, temperature):
        width, fitness = _copy(work, parents, parent), parents.vitals[parent, FITNESS]
    return fitness, width


@step
def _select(
    vitals: Int64s, island: Pointer, row: int, now: Round, key: int
) -> tuple[int, int, bool]:
    """A row's parent, its mate, and whether it is the island's elite, which never gets worse.

    Each row continues itself, except that the worst gives way to the best, or to the best of the
    island before. The mate wins a tournament of two.
    """
    first, stop = island[0], island[1]
    best, worst = _extremes(vitals, first, stop)
    parent = row
    if row == worst:
        parent = _extremes(vitals, island[2], island[3])[0] if now.migrating else best
        if row == best and vitals[parent, FITNESS] <= vitals[row, FITNESS]:
            parent = row
    mate, rival = first + below(key, 0, stop - first), first + below(key, 1, stop - first)
    if mate == parent or (rival != parent and vitals[rival, FITNESS] > vitals[mate, FITNESS]):
        mate = rival
    return parent, mate, row == best


@step
def _extremes(vitals: Int64s, first: int, stop: int) -> tuple[int, int]:
    best = worst = first
    for row in range(first, stop):
        if vitals[row, FITNESS] > vitals[best, FITNESS]:
            best = row
        if vitals[row, FITNESS] <= vitals[worst, FITNESS]:
            worst = row
    return best, worst


@step
def _copy(work: Work, parents: Individuals, parent: int) -> int:
    residues = work.offsets[work.sequences]
    columns = address_of(parents.columns, parent * residues)
    scores = address_of(parents.scores, parent * work.widest)
    width: int = parents.vitals[parent, WIDTH]
    for residue in range(residues):
        work.columns[residue] = columns[residue]
    for column in range(width):
        work.scores[column] = scores[column]
    return width


@step
def _weigh_changes(work: Work, move: Move, by_library: bool) -> tuple[bool, int]:
    """Whether the pairing changes anything, and its gain. Rows that stay put need no scan."""
    changed, gain = move.action == GRAFT, 0
    for row in range(move.rows):
        partner = work.pairing[row]
        moves = move.action == GRAFT or (partner != row and work.heads[row] >= 0)
        changed |= moves
        column = PARKED if partner == UNPAIRED else move.low + partner
        lost, gained = weigh(work, row, move.low + row, column) if moves and by_library else (0, 0)
        work.gained[row], gain = gained, gain + gained - lost
        if move.action != GRAFT:
            work.lost[row] = lost
    return changed, gain


@kernel
def fill_support(problem: Problem, columns: Int32s, first: int, stop: int, support: Int64s) -> None:
    entries, places = address_of(problem.entries, 0), address_of(columns, 0)
    for residue in range(first, stop):
        total = 0
        for at in range(problem.starts[residue], problem.starts[residue + 1]):
            together = places[entries[at] >> WEIGHT_BITS] == places[residue]
            total += (entries[at] & LARGEST_WEIGHT) * together
        support[residue] = total
