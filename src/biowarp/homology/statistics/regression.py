"""A Gumbel law for each query's scores, whose mean and variance are lines in the log of length.

The lines are fitted by least squares, again and again, each time without the scores that the last
fit finds too high for chance (Pearson 1998). The arithmetic is exactly rounded and in a fixed
order, so equal arguments give equal bits on every processor.
"""

import math

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.jit import helper, kernel

# A standard Gumbel variable exceeds _CUT once in 245 times. Below it, it has these moments.
_CUT = 5.5
_CUT_MEAN = 0.55296
_CUT_VARIANCE = 1.50328

_ROUNDS = 6
_FEWEST_TARGETS = 2000  # fewer give a noisier fit than the shuffles do
_LEAST_CHANCE_SHARE = 0.8  # if fewer targets look like chance, their homologues would bend the fit

# Where lengths hardly differ, the slopes stay near those of theory: the mean rises by one scale
# for each unit of log length, and the variance is constant. These are the weights of that theory.
_MEAN_RIDGE = 50.0
_VARIANCE_RIDGE = 200.0

_LEAST_SCALE = 0.3  # in steps of the scores; for queries whose scores are nearly all the same

# Of the scores below the cut: the mean at log length 0 and its slope, and so for the variance.
_Lines = tuple[float, float, float, float]


@kernel
def fit_laws(scores: Int32s, log_lengths: Floats, targets: int, laws: Floats) -> None:
    """The first `targets` columns are real and the rest are shuffles.

    A row of `laws` gets the lines for the mean and for the square of the scale.
    """
    shortest = 0.0
    for log_length in log_lengths:
        shortest = min(shortest, log_length)
    for query in range(len(scores)):
        row = scores[query]
        step = _step_of(row)
        lines = (0.0, 0.0, math.inf, 0.0)
        for _ in range(_ROUNDS):
            lines, _ = _refit(row[targets:], log_lengths[targets:], shortest, step, lines)
        if targets >= _FEWEST_TARGETS:
            for attempt in range(_ROUNDS):
                refitted, kept = _refit(row[:targets], log_lengths[:targets], shortest, step, lines)
                if attempt == 0 and kept < _LEAST_CHANCE_SHARE * targets:
                    break
                lines = refitted
        # A score stands for the range up to the next step, whose middle is half a step higher.
        laws[query, 0] = lines[0] + step / 2
        laws[query, 1] = lines[1]
        laws[query, 2] = lines[2] / _CUT_VARIANCE
        laws[query, 3] = lines[3] / _CUT_VARIANCE


def locations_and_scales(laws: Floats, log_lengths: Floats) -> tuple[Floats, Floats]:
    """Of the Gumbel laws at these lengths. The last axis of `laws` holds a row of `fit_laws`."""
    scales = (laws[..., 2] + laws[..., 3] * log_lengths) ** 0.5
    return laws[..., 0] + laws[..., 1] * log_lengths - _CUT_MEAN * scales, scales


@helper
def _step_of(scores: Int32s) -> int:
    step = 0
    for score in scores:
        step = math.gcd(step, score)
        if step == 1:
            break
    return max(step, 1)


@helper
def _refit(
    scores: Int32s, log_lengths: Floats, shortest: float, step: int, lines: _Lines
) -> tuple[_Lines, int]:
    """New lines from the scores that are below the cut of the old ones, and how many those are.

    Neither line falls, and the variance is positive from the log length `shortest` upward.
    """
    mean, mean_slope, variance, variance_slope = lines
    reach = (_CUT - _CUT_MEAN) * (_CUT - _CUT_MEAN) / _CUT_VARIANCE
    kept = 0
    x = xx = r = rx = rr = rrx = rxx = xxx = 0.0  # sums over log lengths x and residuals r
    for index in range(len(scores)):
        at = log_lengths[index]
        residual = scores[index] - (mean + mean_slope * at)
        square = residual * residual
        if square <= reach * (variance + variance_slope * at) or residual < 0:
            kept += 1
            x += at
            xx += at * at
            xxx += at * at * at
            r += residual
            rx += residual * at
            rxx += residual * at * at
            rr += square
            rrx += square * at
    if kept == 0:
        return lines, 0

    centre, spread = x / kept, max(xx - x * x / kept, 0.0)
    scale = math.sqrt(max(rr - r * r / kept, 0.0) / kept / _CUT_VARIANCE)
    tilt = (rx - r * centre + _MEAN_RIDGE * (scale - mean_slope)) / (spread + _MEAN_RIDGE)
    tilt = max(tilt, -mean_slope)
    shift = r / kept - tilt * centre

    # The sums of squares about the new line, r - shift - tilt x.
    rr += shift * (shift * kept + 2 * tilt * x - 2 * r) + tilt * (tilt * xx - 2 * rx)
    rrx += shift * (shift * x + 2 * tilt * xx - 2 * rx) + tilt * (tilt * xxx - 2 * rxx)
    # Rounding to steps adds a twelfth of a squared step to the variance.
    least = _CUT_VARIANCE * _LEAST_SCALE * _LEAST_SCALE
    central = max(rr / kept - step * step / 12, least * step * step)
    steepest = 0.75 * central / max(centre - shortest, 1.0)
    growth = min(max((rrx - rr * centre) / (spread + _VARIANCE_RIDGE), 0.0), steepest)
    return (mean + shift, mean_slope + tilt, central - growth * centre, growth), kept
