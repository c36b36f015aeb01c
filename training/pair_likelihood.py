"""The pair HMM of `Sites` in float64, with the expected counts that are its gradient."""

from typing import NamedTuple

import numba
import numpy as np

from biowarp.compute.arrays import Floats, Singles


class Expected(NamedTuple):
    log_total: float
    matches: Singles
    row_opens: Floats
    column_opens: Floats
    gap_counts: Floats  # how often extend, long and turn are paid


def expected_counts(odds: Singles, rows: Singles, columns: Singles, gaps: Floats) -> Expected:
    """`rows` and `columns` are the gap openings of the two sequences."""
    forward, log_scales = np.empty(odds.shape), np.empty(len(rows))
    log_total = _forward(odds, rows, columns, *gaps, forward, log_scales)
    counts = np.empty_like(odds), np.empty(len(rows)), np.zeros(len(columns)), np.zeros(3)
    _backward(odds, rows, columns, *gaps, forward, log_scales - log_total, *counts)
    return Expected(log_total, *counts)


@numba.njit(fastmath=True, cache=True)
def _forward(
    odds: Singles,
    rows: Singles,
    columns: Singles,
    extend: float,
    long: float,
    turn: float,
    matched: Floats,
    log_scales: Floats,
) -> float:
    height, width = odds.shape
    before = np.full(width + 1, long)
    short_down, long_down, opened = np.zeros(width), np.zeros(width), np.zeros(width)
    across = np.zeros(width)
    start, log_scale, shrink = 1.0, 0.0, 1.0
    for i in range(height):
        row = matched[i]
        for j in range(width):
            short_down[j] = (opened[j] + extend * short_down[j]) * shrink
            long_down[j] = (opened[j] + long_down[j]) * shrink
            row[j] = odds[i, j] * before[j] * shrink
            opened[j] = row[j] * rows[i] * columns[j]
        short_across, long_across = 0.0, start
        for j in range(width):
            across[j] = short_across + long * long_across
            short_across = opened[j] + extend * short_across
            long_across += opened[j] + turn * long_down[j]
        before[0] = long * start
        for j in range(width):
            before[j + 1] = row[j] + short_down[j] + long * long_down[j] + across[j]
        log_scales[i] = log_scale
        shrink = 1 / long_across
        log_scale += np.log(long_across)
        start = max(start * shrink, 1e-200)  # denormal numbers are slow
    return float(np.log(long_down.sum() + opened.sum()) + log_scales[-1])


@numba.njit(fastmath=True, cache=True)
def _backward(
    odds: Singles,
    rows: Singles,
    columns: Singles,
    extend: float,
    long: float,
    turn: float,
    matched: Floats,
    log_scales: Floats,
    matches: Singles,
    row_opens: Floats,
    column_opens: Floats,
    gap_counts: Floats,
) -> None:
    """Each kind of gap has its own sum, so that a match's future splits by the kind after it."""
    height, width = odds.shape
    below, following = np.zeros(width + 1), np.zeros(width)
    short_down, extended_down, long_down = np.zeros(width), np.zeros(width), np.zeros(width)
    shorts, extendeds, longs, turns = np.zeros((4, width))
    end, log_scale, shrink = 1.0, 0.0, 1.0
    for i in range(height - 1, -1, -1):
        for j in range(width):
            extended_down[j] = extend * (extended_down[j] + short_down[j]) * shrink
            short_down[j] = (following[j] + extend * short_down[j]) * shrink
            long_down[j] = (following[j] + long_down[j]) * shrink
            following[j] = below[j + 1] * shrink
        short = extended = long_across = turned = 0.0
        for j in range(width - 1, -1, -1):
            shorts[j], extendeds[j], longs[j], turns[j] = short, extended, long_across, turned
            extended = extend * (extended + short)
            short = following[j] + extend * short
            long_across += following[j]
            turned += long_down[j]
        scale = np.exp(min(log_scales[i] + log_scale, 600.0))
        opens = extensions = long_gaps = turnings = 0.0
        for j in range(width):
            opening, share = rows[i] * columns[j], matched[i, j] * scale
            turning = long * turn * turns[j]
            long_gap = long * (longs[j] + long_down[j]) + turning
            gap = opening * (shorts[j] + short_down[j] + long_gap + end)
            below[j] = odds[i, j] * (following[j] + gap)
            matches[i, j] = share * (following[j] + gap)
            column_opens[j] += share * gap
            opens += share * gap
            extensions += share * opening * (extendeds[j] + extended_down[j])
            long_gaps += share * opening * long_gap
            turnings += share * opening * turning
        row_opens[i] = opens
        gap_counts[0] += extensions
        gap_counts[1] += long_gaps
        gap_counts[2] += turnings
        size = end + long_across + turn * turned
        shrink = 1 / size
        log_scale += np.log(size)
        end = max(end * shrink, 1e-200)
