"""The two halves of a step, for a run of memeplexes. cuda/steps.cuh is the twin.

Memeplexes are numbered through all ponds.
"""

import math

from biowarp.compute.arrays import Floats, Int64s
from biowarp.compute.copying import copy
from biowarp.compute.jit import helper, kernel
from biowarp.compute.random_streams import random_word
from biowarp.swarm.cpu import covariance, leaps
from biowarp.swarm.cpu.band import Band, band_of, rank
from biowarp.swarm.cpu.seasons import first_stride
from biowarp.swarm.layout import (
    AXIAL,
    CLASSIC,
    DIFFERENTIAL,
    LEAPING,
    NEAR,
    POLISH,
    SCATTER,
    STEPS_IN_ROUND,
    Ponds,
)


@helper
def _begin(band: Band) -> None:
    """A memeplex that stops early begins again near the best, so no thread is left idle."""
    rules, pond, memeplex = band.rules, band.pond, band.memeplex
    memeplex.status, memeplex.is_rerun = LEAPING, pond.season_round != pond.round
    memeplex.steps = memeplex.calm = memeplex.idle = memeplex.attempt = 0
    memeplex.best = memeplex.median = memeplex.best_median = math.inf
    memeplex.stride, memeplex.worst = pond.stride, -math.inf
    if memeplex.is_rerun:
        memeplex.stride = first_stride(
            rules, NEAR, random_word(pond.key, pond.round), -1 - band.number
        )
    memeplex.length = memeplex.crossover = 0.5
    if pond.season == SCATTER:
        for frog in range(len(band.values)):
            band.values[frog] = math.inf


@helper
def _begin_round(band: Band) -> None:
    pond, memeplex = band.pond, band.memeplex
    memeplex.round, memeplex.used = pond.round, 0
    memeplex.allowance = pond.share + (pond.leftover if band.number == 0 else 0)
    memeplex.steps_left = STEPS_IN_ROUND
    if pond.season == SCATTER:
        memeplex.steps_left = 1
    elif pond.season == CLASSIC:
        memeplex.steps_left, memeplex.attempt = pond.size, 0
    elif pond.season == DIFFERENTIAL:  # it has been dealt other frogs, the best first
        memeplex.status, memeplex.best = LEAPING, band.values[0]
        copy(band.frogs[0], band.own_best)
    elif pond.season == AXIAL and pond.best < memeplex.best:
        memeplex.best, memeplex.idle = pond.best, 0
        copy(band.pond_best, band.own_best)


@kernel
def propose(state: Ponds, first: int, stop: int, points: Floats, problems: Int64s) -> int:
    """Lays the whole points end to end, and says how many. None are left when the round is over."""
    total, count = 0, state.memeplexes.shape[1]
    for slot in range(first, stop):
        problem, number = slot // count, slot % count
        pond, memeplex = state.ponds[problem], state.memeplexes[problem, number]
        memeplex.proposed = 0
        if pond.ending or number >= pond.count:
            continue
        band, by_covariance = band_of(state, problem, number), pond.season <= NEAR
        by_covariance |= pond.season == POLISH
        if memeplex.round != pond.round:
            has_stopped = memeplex.status != LEAPING and pond.season != DIFFERENTIAL
            if pond.season_round == pond.round or has_stopped:
                _begin(band)
                if by_covariance:
                    covariance.begin_covariance(
                        band, state.vectors[problem, number], state.shapes[problem, number]
                    )
            _begin_round(band)
        if memeplex.status != LEAPING or not memeplex.steps_left:
            continue
        wanted = 1 if pond.season == CLASSIC else pond.size
        memeplex.proposed = min(wanted, memeplex.allowance - memeplex.used)
        if not memeplex.proposed:
            continue
        key = random_word(random_word(random_word(pond.key, pond.round), number), memeplex.steps)
        if by_covariance:
            covariance.leap_by_covariance(
                band, state.vectors[problem, number], state.shapes[problem, number], key
            )
        elif pond.season == AXIAL:
            leaps.leap_axially(band, key)
        elif pond.season == DIFFERENTIAL:
            leaps.leap_differentially(band, key)
        elif pond.season == CLASSIC:
            leaps.leap_classically(band, key)
        else:
            leaps.scatter(band, state.primes, key)
            if band.rules.has_start and pond.used == 0 and number == 0:
                for axis in range(len(state.variables)):
                    band.trials[0, axis] = state.starts[problem, state.variables[axis]]
        for frog in range(memeplex.proposed):
            point, trial = points[total], band.trials[frog]
            if len(point) == len(trial):
                copy(trial, point)
            else:
                copy(state.starts[problem], point)
                for axis in range(len(trial)):
                    point[state.variables[axis]] = trial[axis]
            problems[total] = problem
            total += 1
    return total


@kernel
def learn(state: Ponds, first: int, stop: int, values: Floats) -> int:
    """From the values of the points that were proposed last. Says how many it took."""
    total, count = 0, state.memeplexes.shape[1]
    for slot in range(first, stop):
        problem, number = slot // count, slot % count
        pond, memeplex = state.ponds[problem], state.memeplexes[problem, number]
        if not memeplex.proposed:
            continue
        band, best = band_of(state, problem, number), 0
        for frog in range(memeplex.proposed):
            value = values[total + frog]
            band.trial_values[frog] = value if value < math.inf else math.inf
            memeplex.worst = max(memeplex.worst, band.trial_values[frog])
            best = frog if value < band.trial_values[best] else best
        total += memeplex.proposed
        memeplex.used += memeplex.proposed
        memeplex.idle += 1
        if band.trial_values[best] < memeplex.best:
            memeplex.best, memeplex.idle = band.trial_values[best], 0
            copy(band.trials[best], band.own_best)
        if pond.season == SCATTER:
            leaps.keep_scattered(band)
        elif pond.season == AXIAL:
            leaps.judge_axial(band)
        elif pond.season == DIFFERENTIAL:
            leaps.learn_differentially(band)
        elif pond.season == CLASSIC:
            leaps.learn_classically(band)
        elif memeplex.proposed == pond.size:  # else the budget has run out
            rank(band.trial_values, band.order)
            covariance.learn_covariance(
                band,
                state.vectors[problem, number],
                state.shapes[problem, number],
                state.rates[pond.size // 2],
                state.logs,
            )
        memeplex.steps += 1
        memeplex.steps_left -= memeplex.attempt == 0
        if memeplex.best <= band.rules.target:
            memeplex.steps_left = 0
    return total
