"""Learning rates of the covariance leap.

They follow Hansen's tutorial on CMA-ES (2016), and Akimoto and Hansen (2020) for the scales.
"""

import functools
import math

import numpy as np

from biowarp.swarm.layout import RATES, Records

_BY_FROGS, _STRIDE_RATE, _DAMPING = 1.1, 0.65, 1.1  # times the tutorial's


@functools.lru_cache(maxsize=8)
def rates_up_to(largest_size: int, dimension: int) -> Records:
    """By half the size of a memeplex."""
    table = np.zeros(largest_size // 2 + 1, RATES)
    for size in range(4, largest_size + 1, 2):
        rates = _rates(size, dimension)
        table[size // 2] = tuple(rates[name] for name in RATES.names or ())
    return table


def _rates(size: int, dimension: int) -> dict[str, float]:
    middle_log = math.log((size + 1) / 2)
    good, bad = np.split(middle_log - np.log(np.arange(1, size + 1)), 2)
    parents, rejects = (each.sum() ** 2 / (each**2).sum() for each in (good, bad))
    rank = parents - 1.75 + 1 / parents
    by_path = 2 / ((dimension + 1.3) ** 2 + parents)
    by_frogs = min(1 - by_path, _BY_FROGS * 2 * rank / ((dimension + 2) ** 2 + parents))
    negative = min(
        1 + by_path / by_frogs,
        1 + 2 * rejects / (parents + 2),
        (1 - by_path - by_frogs) / (dimension * by_frogs),
    )
    stride_rate = min(1, _STRIDE_RATE * (parents + 2) / (dimension + parents + 5))
    damping = 1 + stride_rate + 2 * max(0, math.sqrt((parents - 1) / (dimension + 1)) - 1)
    # The path's length where there is no slope. Under 1, the stride shrinks there and moves on.
    idle_length = 1 - 0.28 * min(20 / dimension, 1)
    shape_rate = (4 + parents / dimension) / (dimension + 4 + 2 * parents / dimension)
    scales_by_path = 1 / (4 * (dimension + 1) ** 0.75 + parents / 2)
    scales_by_frogs = min(1 - scales_by_path, rank * scales_by_path)
    # The halves turn a rate for variances into one for lengths.
    return {
        "middle_log": middle_log,
        "positive": 1 / good.sum(),
        "negative": negative / -bad.sum(),
        "stride_rate": stride_rate,
        "stride_gain": math.sqrt(stride_rate * (2 - stride_rate) * idle_length),
        "stride_damping": 2 * _DAMPING * damping / stride_rate,
        "shape_rate": shape_rate,
        "shape_gain": math.sqrt(shape_rate * (2 - shape_rate)),
        "kept": 1 - (by_path + by_frogs * (1 - negative)) / 2,
        "by_path": by_path / 2,
        "by_frogs": by_frogs / 2,
        "scales_kept": -(scales_by_path + scales_by_frogs * (1 - negative)) / 2,
        "scales_by_path": scales_by_path / 2,
        "scales_by_frogs": scales_by_frogs / 2,
    }
