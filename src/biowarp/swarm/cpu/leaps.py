"""Scattering, and the axial, differential and classic leaps. cuda/leaps.cuh is the twin.

A frog's key numbers its coordinates from 0 up, and its other choices from -1 down.
"""

import math

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.copying import copy
from biowarp.compute.jit import helper
from biowarp.compute.random_streams import random_bell, random_below, random_share, random_word
from biowarp.swarm.cpu.band import Band, allowed, at_share, rank, tolerance_of
from biowarp.swarm.layout import (
    CLASSIC_ATTEMPTS,
    CONVERGED,
    CROSSOVER,
    HOPELESS,
    LENGTH,
    STALLED,
)


@helper
def _halton(index: int, count: int, prime: int, key: int) -> float:
    """A coordinate of one of `count` points, with its digits scrambled by the key."""
    factor = 1 + random_below(key, -1, prime - 1)
    cell, cells, rest = 0, 1, index
    while cells < count:
        cell = (
            cell * prime + (factor * (rest % prime) + random_below(key, -1 - cells, prime)) % prime
        )
        cells, rest = cells * prime, rest // prime
    return (cell + random_share(key, index)) / cells


@helper
def scatter(band: Band, primes: Int32s, key: int) -> None:
    """Low-discrepancy points, each followed by its opposite; or random ones."""
    pond = band.pond
    pond_key = random_word(pond.key, -pond.round)
    for frog in range(band.memeplex.proposed):
        number, frog_key = band.number * pond.size + frog, random_word(key, frog)
        for axis in range(len(primes)):
            if band.rules.spread_first_pond:
                pairs, axis_key = pond.size * pond.count // 2, random_word(pond_key, axis)
                share = _halton(number // 2, pairs, primes[axis], axis_key)
                share = 1 - share if number % 2 else share
            else:
                share = random_share(frog_key, axis)
            band.trials[frog, axis] = at_share(
                share, band.lower[axis], band.upper[axis], band.padding[axis]
            )


@helper
def keep_scattered(band: Band) -> None:
    for frog in range(band.memeplex.proposed):
        copy(band.trials[frog], band.frogs[frog])
        band.values[frog] = band.trial_values[frog]


@helper
def leap_axially(band: Band, key: int) -> None:
    """Each frog leaps from the best point along one axis: a way of any magnitude, or anywhere."""
    rules, pond = band.rules, band.pond
    turn = (band.memeplex.steps * pond.count + band.number) * pond.size
    for frog in range(band.memeplex.proposed):
        frog_key, axis = random_word(key, frog), (turn + frog) % len(band.lower)
        lower, upper, padding = band.lower[axis], band.upper[axis], band.padding[axis]
        share = rules.axial_reach * 10 ** (-rules.axial_decades * random_share(frog_key, -1))
        length = max(share * (upper - lower), 2 * padding)
        length = length if random_below(frog_key, -2, 2) else -length
        start = band.own_best[axis]
        landing = start + length if lower <= start + length <= upper else start - length
        copy(band.own_best, band.trials[frog])
        band.trials[frog, axis] = allowed(landing, lower, upper, padding)
        if random_share(frog_key, -3) < rules.axial_anywhere:
            band.trials[frog, axis] = at_share(random_share(frog_key, axis), lower, upper, padding)


@helper
def judge_axial(band: Band) -> None:
    memeplex = band.memeplex
    patience = band.rules.axial_patience * (2 if memeplex.best < band.pond.incumbent else 1)
    if memeplex.idle * band.pond.size > patience:
        memeplex.status = STALLED


@helper
def leap_differentially(band: Band, key: int) -> None:
    """Towards a leader, and along the difference of two others, in some of the coordinates."""
    memeplex, frogs, size = band.memeplex, band.frogs, len(band.frogs)
    rank(band.values, band.order)
    for frog in range(memeplex.proposed):
        frog_key = random_word(key, frog)
        cauchy = math.tan(math.pi * (random_share(frog_key, -1) - 0.5))
        length = min(max(memeplex.length + 0.1 * cauchy, 0.1), 1.0)
        crossover = min(max(memeplex.crossover + 0.1 * random_bell(frog_key, -2), 0.0), 1.0)
        band.factors[frog, LENGTH], band.factors[frog, CROSSOVER] = length, crossover
        leader = frogs[band.order[random_below(frog_key, -3, (size + 7) // 8)]]
        one = random_below(frog_key, -4, size)
        ahead, behind = frogs[one], frogs[(one + 1 + random_below(frog_key, -5, size - 1)) % size]
        own, trial = frogs[frog], band.trials[frog]
        forced = random_below(frog_key, -6, len(own))
        for axis in range(len(own)):
            start, lower, upper = own[axis], band.lower[axis], band.upper[axis]
            landing = start + length * (leader[axis] - start + (ahead[axis] - behind[axis]))
            landing = (start + lower) / 2 if landing < lower else landing
            landing = (start + upper) / 2 if landing > upper else landing
            leaps = (random_share(frog_key, axis) < crossover) | (axis == forced)
            trial[axis] = allowed(landing if leaps else start, lower, upper, band.padding[axis])


@helper
def learn_differentially(band: Band) -> None:
    """Frogs keep what is no worse, and the factors move towards those that gained (JADE)."""
    memeplex = band.memeplex
    gains, lengths, squares, crossovers, worst = 0, 0.0, 0.0, 0.0, -math.inf
    for frog in range(memeplex.proposed):
        if band.trial_values[frog] < band.values[frog]:
            gains += 1
            lengths += band.factors[frog, LENGTH]
            squares += band.factors[frog, LENGTH] ** 2
            crossovers += band.factors[frog, CROSSOVER]
        if band.trial_values[frog] <= band.values[frog]:
            copy(band.trials[frog], band.frogs[frog])
            band.values[frog] = band.trial_values[frog]
        worst = max(worst, band.values[frog])
    if gains:
        memeplex.length += 0.1 * (squares / lengths - memeplex.length)
        memeplex.crossover += 0.1 * (crossovers / gains - memeplex.crossover)
    gap = worst - memeplex.best
    if not gap > tolerance_of(band):
        memeplex.status = CONVERGED
    elif gap < band.rules.hopeless_ratio * (memeplex.best - band.pond.incumbent):
        memeplex.status = HOPELESS


@helper
def _choose_submemeplex(band: Band, key: int) -> None:
    """Two thirds of the frogs, drawn with triangular weights; only its best and worst matter."""
    size, waits = len(band.values), band.trial_values
    rank(band.values, band.order)
    for place in range(size):
        waits[place] = -math.log(1 - random_share(key, -2 - place)) / (size - place)
    rank(waits, band.spare_order)
    first, last = size, 0
    for drawn in range(max(2 * size // 3, 2)):
        first, last = min(first, band.spare_order[drawn]), max(last, band.spare_order[drawn])
    band.memeplex.leader, band.memeplex.laggard = band.order[first], band.order[last]


@helper
def leap_classically(band: Band, key: int) -> None:
    memeplex = band.memeplex
    if memeplex.attempt == 0:
        _choose_submemeplex(band, key)
    own: Floats = band.frogs[memeplex.laggard]
    goal = band.pond_best if memeplex.attempt else band.frogs[memeplex.leader]
    share = random_share(key, -1)
    for axis in range(len(own)):
        lower, upper, padding = band.lower[axis], band.upper[axis], band.padding[axis]
        if memeplex.attempt == CLASSIC_ATTEMPTS - 1:
            band.trials[0, axis] = at_share(random_share(key, axis), lower, upper, padding)
        else:
            landing = own[axis] + share * (goal[axis] - own[axis])
            band.trials[0, axis] = allowed(landing, lower, upper, padding)


@helper
def learn_classically(band: Band) -> None:
    memeplex = band.memeplex
    memeplex.attempt += 1
    if band.trial_values[0] < band.values[memeplex.laggard] or memeplex.attempt == CLASSIC_ATTEMPTS:
        copy(band.trials[0], band.frogs[memeplex.laggard])
        band.values[memeplex.laggard] = band.trial_values[0]
        memeplex.attempt = 0
