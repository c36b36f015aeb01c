"""What happens to a pond between rounds: its best is noted, and its frogs are shuffled."""

import math

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.copying import copy
from biowarp.compute.jit import helper, kernel
from biowarp.swarm.cpu.seasons import Survey, advance_season
from biowarp.swarm.layout import (
    AT_TARGET,
    CLASSIC,
    CLASSIC_CALM_ROUNDS,
    CONVERGED,
    DIFFERENTIAL,
    LEAPING,
    OUT_OF_BUDGET,
    OUT_OF_RESTARTS,
    SCATTER,
    Ponds,
    Record,
)


@helper
def _note_best(pond: Record, leader: Record) -> bool:
    """Says whether the leading memeplex has a better point than the pond."""
    is_better = leader.best < pond.best
    if leader.best < pond.best - pond.noise:
        pond.settled, pond.noise = False, 1e-9 * abs(leader.best)
        pond.gain_round = pond.round
    pond.best = min(pond.best, leader.best)
    if pond.season == CLASSIC:
        pond.settled = pond.round - pond.gain_round >= CLASSIC_CALM_ROUNDS
    elif leader.status == CONVERGED and pond.season != DIFFERENTIAL:
        # Its frogs must be at the best value now: one of them may have been there only in passing.
        noise = max(pond.noise, 20 * leader.spread)
        if leader.latest - pond.best <= noise:
            pond.settled, pond.noise = True, noise
    return bool(is_better)


@helper
def _shuffle(state: Ponds, problem: int) -> None:
    """The best frogs are dealt to the memeplexes like cards, and any others are dropped."""
    pond, values = state.ponds[problem], state.values[problem]
    frogs, trials, held = state.frogs[problem], state.trials[problem], state.trial_values[problem]
    order, spare = state.order[problem], state.spare_order[problem]
    for frog in range(pond.to_sort):
        order[frog] = frog
    width = 1
    while width < pond.to_sort:
        for start in range(0, pond.to_sort, 2 * width):
            middle, stop = min(start + width, pond.to_sort), min(start + 2 * width, pond.to_sort)
            _merge(values, order[start:middle], order[middle:stop], spare[start:stop])
        order, spare, width = spare, order, 2 * width
    for frog in range(pond.size * pond.count):
        source = order[frog % pond.size * pond.count + frog // pond.size]
        copy(frogs[source], trials[frog])
        held[frog] = values[source]
    for frog in range(pond.size * pond.count):
        copy(trials[frog], frogs[frog])
        values[frog] = held[frog]


@helper
def _merge(values: Floats, left: Int32s, right: Int32s, merged: Int32s) -> None:
    taken = 0
    for place in range(len(merged)):
        other = place - taken
        if other == len(right) or (
            taken < len(left) and values[left[taken]] <= values[right[other]]
        ):
            merged[place] = left[taken]
            taken += 1
        else:
            merged[place] = right[other]


@kernel
def review(state: Ponds, first: int, stop: int) -> None:
    rules = state.rules[0]
    for problem in range(first, stop):
        pond, memeplexes = state.ponds[problem], state.memeplexes[problem]
        if pond.ending:
            continue
        leader, leaping, steps = 0, 0, 0
        for number in range(pond.count):
            memeplex = memeplexes[number]
            pond.used += memeplex.used
            leader = number if memeplex.best < memeplexes[leader].best else leader
            pond.worst = max(pond.worst, memeplex.worst)
            steps = max(steps, memeplex.steps)
            leaping += memeplex.status == LEAPING and not memeplex.is_rerun
        if pond.count and _note_best(pond, memeplexes[leader]):
            copy(state.own_best_points[problem, leader], state.best_points[problem])
        start_is_best = pond.round == 1 and rules.has_start and pond.season == SCATTER
        start_is_best = start_is_best and state.values[problem, 0] == pond.best < math.inf
        pond.round, pond.to_sort = pond.round + 1, 0
        is_leading = memeplexes[leader].status == LEAPING and memeplexes[leader].best == pond.best
        survey = Survey(leaping, is_leading and not pond.settled, steps)
        if pond.best <= rules.target:
            pond.ending = AT_TARGET
        elif pond.used == rules.budget:
            pond.ending = OUT_OF_BUDGET
        elif not advance_season(pond, rules, survey, bool(start_is_best)):
            pond.ending = OUT_OF_RESTARTS
        else:
            pond.share, pond.leftover = divmod(rules.budget - pond.used, pond.count)
            if pond.to_sort:
                _shuffle(state, problem)
        tally = state.tallies[problem]
        tally.used, tally.ending, tally.best = pond.used, pond.ending, pond.best
