"""The covariance-shaped leap. cuda/covariance.cuh is the twin.

Two frogs leap from the memeplex's centre in opposite ways, by stride x scales x (draw @ shape),
where a draw is a random vector. The shape is a root of the covariance that is updated directly, as
in MA-ES (Beyer and Sendhoff 2017), so nothing is ever decomposed. Frogs do not outlive a step here:
the first half of their rows holds the draws, and the second the shaped draws.
"""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.jit import helper
from biowarp.compute.machine_words import as_word
from biowarp.compute.random_streams import random_bell, random_word
from biowarp.swarm.cpu.band import Band, allowed, tolerance_of
from biowarp.swarm.cpu.products import add_product
from biowarp.swarm.layout import (
    CENTRE,
    CONVERGED,
    DRAWN_SHIFT,
    FOLD_MARGIN,
    HOPELESS,
    NARROW,
    NEAR,
    PULL,
    REMEMBERED_PAIRS,
    SCALES,
    SHAPE_PATH,
    SHIFT,
    STALLED,
    STRETCH,
    STRIDE_PATH,
    VARIANCES,
    WEIGHT,
    WIDE,
    Record,
)


class Movement(NamedTuple):
    path_length: float
    """The mean square of the stride's path; the stride grows if it is over 1."""
    reach: float
    """The longest leap over the least that matters."""
    integer_reach: float
    distance: float
    """From the frogs to the pond's best point, as a share of the bounds."""


@helper
def folded(place: float, lower: float, upper: float) -> float:
    """Mirrors the whole line into the bounds, and flattens towards each, so it has no kink."""
    width = upper - lower
    margin = FOLD_MARGIN * width
    half_period = width + 2 * margin
    turns = (place - lower + margin) * (0.5 / half_period)
    turns -= np.floor(turns + 0.5)
    reach = abs(turns) * 2 * half_period
    rest = half_period - reach
    mirrored = (
        lower + reach * (reach * (0.25 / margin)) if reach < 2 * margin else lower + reach - margin
    )
    mirrored = upper - rest * (rest * (0.25 / margin)) if rest < 2 * margin else mirrored
    return place if (place >= lower + margin) & (place <= upper - margin) else mirrored


@helper
def _unfolded(value: float, lower: float, upper: float) -> float:
    margin = FOLD_MARGIN * (upper - lower)
    if value < lower + margin:
        return lower - margin + 2 * margin * math.sqrt((value - lower) / margin)
    if value > upper - margin:
        return upper + margin - 2 * margin * math.sqrt((upper - value) / margin)
    return value


@helper
def _is_diagonal(band: Band) -> bool:
    """The scales are learnt first, and then the shape."""
    return bool(band.memeplex.steps * band.pond.size < band.rules.diagonal_evaluations)


@helper
def begin_covariance(band: Band, vectors: Floats, shape: Floats) -> None:
    season = NEAR if band.memeplex.is_rerun else band.pond.season
    elite = max(int(band.rules.elite_share * band.pond.size), 1) if season == WIDE else 1
    for axis in range(len(band.lower)):
        lower, upper = band.lower[axis] - band.padding[axis], band.upper[axis] + band.padding[axis]
        centre = band.pond_best[axis]
        if season <= NARROW:
            centre = 0.0
            for frog in range(elite):
                centre += band.frogs[frog, axis] / elite
        vectors[CENTRE, axis] = _unfolded(allowed(centre, lower, upper, 0.0), lower, upper)
        vectors[SCALES, axis], vectors[VARIANCES, axis] = upper - lower, 1.0
        vectors[STRIDE_PATH, axis] = vectors[SHAPE_PATH, axis] = 0.0
        for row in range(len(shape)):
            shape[row, axis] = row == axis


@helper
def leap_by_covariance(band: Band, vectors: Floats, shape: Floats, key: int) -> None:
    pairs, dimension = len(band.frogs) // 2, len(band.lower)
    draws, shaped = band.frogs[:pairs], band.frogs[pairs:]
    is_diagonal = _is_diagonal(band)
    for pair in range(pairs):
        pair_key, draw, start = random_word(key, pair), draws[pair], shaped[pair]
        for axis in range(dimension):
            draw[axis] = random_bell(pair_key, axis)
            start[axis] = draw[axis] if is_diagonal else 0.0
    if not is_diagonal:
        add_product(draws, dimension, as_word(1), shape, shaped)
    centre, scales = vectors[CENTRE], vectors[SCALES]
    for frog in range(band.memeplex.proposed):
        stride = -band.memeplex.stride if frog % 2 else band.memeplex.stride
        leap, trial = shaped[frog // 2], band.trials[frog]
        for axis in range(dimension):
            lower, upper, padding = band.lower[axis], band.upper[axis], band.padding[axis]
            place = centre[axis] + stride * scales[axis] * leap[axis]
            trial[axis] = allowed(
                folded(place, lower - padding, upper + padding), lower, upper, padding
            )


@helper
def _weigh(band: Band, rates: Record, logs: Floats) -> None:
    """Good frogs pull the centre and widen the shape along their leap; bad ones narrow it."""
    for place in range(len(band.order)):
        weight = rates.middle_log - logs[place]
        weight *= rates.positive if weight > 0 else rates.negative
        band.factors[band.order[place], PULL] = max(weight, 0.0)
        band.factors[band.order[place], WEIGHT] = weight


@helper
def _sum_over_pairs(band: Band, vectors: Floats) -> None:
    """This also multiplies each draw by its weight."""
    pairs, factors = len(band.frogs) // 2, band.factors
    shift, drawn_shift = vectors[SHIFT], vectors[DRAWN_SHIFT]
    stretch, variances = vectors[STRETCH], vectors[VARIANCES]
    share = 1 / (pairs + REMEMBERED_PAIRS)
    for axis in range(len(shift)):
        shift[axis] = drawn_shift[axis] = stretch[axis] = 0.0
        variances[axis] *= REMEMBERED_PAIRS * share
    # Opposite frogs cancel. Unless the drawn shift makes up for that, one steep axis can shrink the
    # stride until all others stand still.
    squared_pulls = 0.0
    for pair in range(pairs):
        squared_pulls += (factors[2 * pair, PULL] - factors[2 * pair + 1, PULL]) ** 2
    to_unit_variance = 1 / math.sqrt(squared_pulls)
    for pair in range(pairs):
        pull = factors[2 * pair, PULL] - factors[2 * pair + 1, PULL]
        weight = factors[2 * pair, WEIGHT] + factors[2 * pair + 1, WEIGHT]
        draw, leap = band.frogs[pair], band.frogs[pairs + pair]
        for axis in range(len(shift)):
            shift[axis] += pull * leap[axis]
            variances[axis] += share * leap[axis] * leap[axis]
        for axis in range(len(shift)):
            drawn = draw[axis]
            drawn_shift[axis] += to_unit_variance * pull * drawn
            stretch[axis] += weight * drawn * drawn
            draw[axis] = weight * drawn


@helper
def _move(band: Band, vectors: Floats, rates: Record) -> Movement:
    memeplex, dimension = band.memeplex, len(band.lower)
    squares = reach = integer_reach = distance = 0.0
    is_diagonal = _is_diagonal(band)
    for axis in range(dimension):
        scale, drawn = vectors[SCALES, axis], vectors[DRAWN_SHIFT, axis]
        vectors[CENTRE, axis] += memeplex.stride * scale * vectors[SHIFT, axis]
        path = (1 - rates.stride_rate) * vectors[STRIDE_PATH, axis] + rates.stride_gain * drawn
        vectors[STRIDE_PATH, axis] = path
        squares += path * path
        path = (1 - rates.shape_rate) * vectors[SHAPE_PATH, axis] + rates.shape_gain * drawn
        vectors[SHAPE_PATH, axis] = path
        if is_diagonal:
            stretch = rates.scales_by_frogs * vectors[STRETCH, axis]
            scale *= math.exp(rates.scales_kept + rates.scales_by_path * path * path + stretch)
        width = band.upper[axis] - band.lower[axis] + 2 * band.padding[axis]
        unit = memeplex.stride * math.sqrt(vectors[VARIANCES, axis])
        scale = min(scale, band.rules.longest_stride * width / unit)
        if band.padding[axis]:  # an integer must still change now and then
            scale = max(scale, band.rules.integer_stride / unit)
            integer_reach = max(integer_reach, scale * unit / band.rules.integer_stride)
        elif width:
            least = 1e-14 * abs(vectors[CENTRE, axis]) + 1e-13 * min(width, 1.0)
            reach = max(reach, scale * unit / least)
        vectors[SCALES, axis] = scale
        if width:
            away = abs(vectors[CENTRE, axis] - band.pond_best[axis])
            distance = max(distance, max(away, scale * unit) / width)
    return Movement(squares / dimension, reach, integer_reach, distance)


@helper
def _reshape(band: Band, vectors: Floats, shape: Floats, rates: Record) -> None:
    pairs, dimension = len(band.frogs) // 2, len(band.lower)
    path, shaped_path = vectors[SHAPE_PATH], vectors[SHIFT]
    for axis in range(dimension):
        shaped_path[axis] = 0.0
    for row in range(dimension):
        part, line = path[row], shape[row]
        for axis in range(dimension):
            shaped_path[axis] += part * line[axis]
    for row in range(dimension):
        part, line = rates.by_path * path[row], shape[row]
        for axis in range(dimension):
            line[axis] = rates.kept * line[axis] + part * shaped_path[axis]
    for pair in range(pairs):
        draw = band.frogs[pair]
        for axis in range(dimension):
            draw[axis] *= rates.by_frogs
    add_product(band.frogs[:pairs], as_word(1), dimension, band.frogs[pairs:], shape)


@helper
def _judge(band: Band, movement: Movement) -> None:
    rules, memeplex, size = band.rules, band.memeplex, len(band.order)
    latest, median = band.trial_values[band.order[0]], band.trial_values[band.order[size // 2]]
    memeplex.latest, memeplex.spread = latest, 0.0
    if median < math.inf:
        memeplex.spread, is_first = median - latest, memeplex.median == math.inf
        memeplex.median = median if is_first else 0.9 * memeplex.median + 0.1 * median
        if memeplex.median < memeplex.best_median:
            memeplex.best_median, memeplex.idle = memeplex.median, 0
    gap, is_flat = median - memeplex.best, latest == band.trial_values[band.order[3 * size // 4]]
    is_level = is_flat or gap <= tolerance_of(band) or 0 < movement.reach <= 1
    is_hopeless = gap < rules.hopeless_ratio * (memeplex.best - band.pond.best)
    if band.pond.season == NARROW and memeplex.best >= band.pond.incumbent:
        is_hopeless |= movement.distance < rules.known_distance
    memeplex.calm = memeplex.calm + 1 if is_level or is_hopeless else 0
    if memeplex.calm >= rules.calm_steps:
        memeplex.status = CONVERGED if is_level else HOPELESS
    elif memeplex.idle > rules.stall_steps * (1 + len(band.lower) / size):
        # With leaps this short, it is rounding in the objective that hides the slope.
        is_short = movement.reach < 1e9 and movement.integer_reach < 2
        memeplex.status = CONVERGED if is_short else STALLED


@helper
def learn_covariance(
    band: Band, vectors: Floats, shape: Floats, rates: Record, logs: Floats
) -> None:
    """`band.order` must rank the trials."""
    memeplex = band.memeplex
    _weigh(band, rates, logs)
    _sum_over_pairs(band, vectors)
    movement = _move(band, vectors, rates)
    if not _is_diagonal(band):
        _reshape(band, vectors, shape, rates)
    memeplex.stride *= math.exp(min((movement.path_length - 1) / rates.stride_damping, 1.0))
    _judge(band, movement)
