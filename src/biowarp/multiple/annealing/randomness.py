"""Random numbers that depend only on what they are for, not on who draws them or when."""

import numpy as np

from biowarp.multiple.annealing.compiling import step

LUCK_BITS = 8
LUCK = np.rint(-np.log((np.arange(256) + 0.5) / 256) * (1 << LUCK_BITS)).astype(np.int32)
"""Quantiles of the exponential distribution, in fixed point."""


@step
def branch(key: int, counter: int) -> int:
    """A new key of 63 bits, by SplitMix64's mixing."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@step
def below(key: int, counter: int, limit: int) -> int:
    return (branch(key, counter) >> 32) * limit >> 31


@step
def allowance(key: int, counter: int, temperature: int) -> int:
    """Metropolis's rule: a loss is within this with probability exp(-loss / temperature)."""
    return temperature * LUCK[below(key, counter, len(LUCK))] >> LUCK_BITS  # type: ignore[no-any-return]


@step
def shaken(weight: int, key: int, row: int, column: int) -> int:
    """From a quarter of the weight to all of it, alike along eight steps of a diagonal."""
    return (weight * (64 + below(key, ((row >> 3) + 2 << 21) + column - row, 192)) >> 8) + 1
