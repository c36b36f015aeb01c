"""Arithmetic on arrays that gives the same integers on every processor."""

import numpy as np

from biowarp.binning.layout import NAT
from biowarp.compute.arrays import Int64s, Integers

_MANTISSA_BITS = 30
_LOG_BITS = 14
_LOG_OF_TWO = 45426  # in parts of 65,536


def root(values: Integers) -> Int64s:
    """Rounded down. Unlike a logarithm, a float's square root is the same everywhere."""
    return np.sqrt(values.astype(np.float64)).astype(np.int64)


def log(values: Integers) -> Int64s:
    """In NATs, of numbers from 1 to 2 ** 53. Each squaring of the mantissa yields a bit."""
    fractions, exponents = np.frexp(values.astype(np.float64))
    mantissas = np.ldexp(fractions, _MANTISSA_BITS + 1).astype(np.int64)
    bits = exponents.astype(np.int64) - 1
    for _ in range(_LOG_BITS):
        mantissas = mantissas * mantissas >> _MANTISSA_BITS
        carry = mantissas >> _MANTISSA_BITS + 1
        mantissas >>= carry
        bits = 2 * bits + carry
    logs: Int64s = bits * _LOG_OF_TWO * NAT >> _LOG_BITS + 16
    return logs


def median(values: Integers, weights: Integers | None = None) -> int:
    order = np.argsort(values, kind="stable")
    reached = np.cumsum(np.ones_like(order) if weights is None else weights[order])
    return int(values[order[np.searchsorted(2 * reached, reached[-1])]])


def sums_by(labels: Integers, values: Integers, count: int) -> Int64s:
    sums = np.zeros((count, *values.shape[1:]), np.int64)
    np.add.at(sums, labels, values)
    return sums


def renumbered(labels: Integers) -> Int64s:
    """From 0 without gaps, in the same order."""
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def components(count: int, first: Integers, second: Integers) -> Int64s:
    """For each node of a graph, the lowest node that it is connected with."""
    labels = np.arange(count)
    while (apart := labels[first] != labels[second]).any():
        first, second = labels[first[apart]], labels[second[apart]]
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while ((above := labels[labels]) != labels).any():
            labels = above
    return labels
