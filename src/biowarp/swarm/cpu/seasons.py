"""What a pond does next, decided between rounds. cuda/seasons.cuh is the twin."""

import math
from typing import NamedTuple

from biowarp.compute.jit import helper
from biowarp.compute.random_streams import random_share
from biowarp.swarm.layout import (
    AXIAL,
    CLASSIC,
    DIFFERENTIAL,
    DIFFERENTIAL_MEMEPLEXES,
    NARROW,
    NEAR,
    POLISH,
    RIVALS,
    SCATTER,
    WIDE,
    Record,
)


class Survey(NamedTuple):
    """Of a pond's memeplexes."""

    leaping: int
    """Reruns do not count."""
    is_closing_in: bool
    """The one that holds the best point has yet to converge on it."""
    steps: int


@helper
def _enter(pond: Record, season: int, size: int, count: int) -> None:
    pond.season, pond.size, pond.count, pond.season_round = season, size, count, pond.round


@helper
def _even(size: float) -> int:
    return 2 * int(size / 2)


@helper
def first_stride(rules: Record, season: int, key: int, counter: int) -> float:
    decades = rules.stride_decades[season] * random_share(key, counter)
    return float(rules.strides[season] * 10**-decades)


@helper
def _plan(pond: Record, rules: Record, season: int) -> None:
    """Those seasons that start from a new pond have it scattered first."""
    size, count = rules.usual_size, 1
    if season == WIDE:
        affordable = (rules.budget - pond.used) / rules.evaluations_per_frog
        size = _even(min(pond.wide_size, affordable, rules.largest_size))
        size = max(size, rules.usual_size)
        pond.wide_size = _even(min(pond.wide_size * rules.growth + 1, rules.largest_size))
    elif season == NEAR:
        size = min(2 * size, rules.largest_size)
    elif season == DIFFERENTIAL:
        count = DIFFERENTIAL_MEMEPLEXES
        size = max(min(pond.differential_size, rules.largest_size // count), 4)
        pond.differential_size = 2 * size
    if rules.fixed_size:
        size, count = rules.fixed_size, rules.fixed_count
    is_again = pond.season == POLISH
    pond.stride = pond.stride * rules.polish_shrinkage if is_again else rules.polish_stride
    if season < RIVALS:
        pond.stride = first_stride(rules, season, pond.key, pond.round)
    pond.coming_season, pond.coming_size, pond.coming_count = season, size, count
    pond.season_used, pond.incumbent = pond.used, pond.best
    if season in (NEAR, AXIAL, POLISH):
        _enter(pond, season, size, count)
    elif rules.spread_first_pond:
        _enter(pond, SCATTER, max(2 * size, _even(rules.least_scatter / count)), count)
    else:
        _enter(pond, SCATTER, size, count)


@helper
def _is_over(pond: Record, rules: Record, survey: Survey) -> bool:
    if pond.season == DIFFERENTIAL:
        is_winning = pond.best < pond.incumbent
        if is_winning and rules.budget - pond.used < rules.polish_evaluations:
            return True
        steps = rules.differential_steps * (3 if is_winning else 1)
        return bool(survey.leaping == 0 or survey.steps > steps)
    return pond.season != CLASSIC and 4 * survey.leaping < pond.count and not survey.is_closing_in


@helper
def _neediest(pond: Record, rules: Record) -> int:
    """The season furthest behind its share. The last to find a new best has a larger one."""
    if pond.best == math.inf:
        return NARROW
    chosen, least = WIDE, math.inf
    for season in range(RIVALS):
        share = rules.shares[season] * (rules.boost if season == pond.winner else 1)
        turn = pond.spent[season] / share + rules.delays[season]
        if turn < least:
            chosen, least = season, turn
    return chosen


@helper
def advance_season(pond: Record, rules: Record, survey: Survey, start_is_best: bool) -> bool:
    """Says whether the pond goes on."""
    season = pond.season
    if pond.used == 0:
        pond.wide_size, pond.differential_size, pond.winner = rules.first_size, 6, -1
        coming = rules.first_season
    elif season == SCATTER:
        if not start_is_best or pond.coming_season == CLASSIC:
            pond.to_sort = pond.size * pond.count
            _enter(pond, pond.coming_season, pond.coming_size, pond.coming_count)
            return True
        coming = POLISH
    elif season == CLASSIC and pond.settled and rules.restarts == 0:
        return False
    elif not _is_over(pond, rules, survey):
        pond.to_sort = pond.size * pond.count if season in (DIFFERENTIAL, CLASSIC) else 0
        return True
    else:
        has_gained = pond.best < pond.incumbent - pond.noise
        if season != POLISH and not (season == AXIAL and has_gained):  # which is worth repeating
            pond.spent[season] += pond.used - pond.season_used
            if has_gained and pond.incumbent < math.inf:
                pond.winner = season
        may_polish = pond.stride > rules.least_polish_stride if season == POLISH else has_gained
        if may_polish and not pond.settled:
            coming = POLISH
        elif pond.restarts == rules.restarts:
            return False
        else:
            pond.restarts += 1
            coming = _neediest(pond, rules)
    _plan(pond, rules, coming)
    return True
