"""Counter-based random numbers for kernels; random_streams.cuh gives CUDA the same ones.

A number depends only on a key and a counter, not on who draws it or when. The mixing is that of
SplitMix64 (Steele, Lea and Flood 2014).
"""

import numpy as np

from biowarp.compute.jit import helper
from biowarp.compute.machine_words import as_word, shift_right

# Unsigned, since the compiler takes it that a signed product never overflows.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_QUARTERS_MEAN = 2 * 65535
_QUARTERS_SCALE = (3 / (65536**2 - 1)) ** 0.5


@helper
def random_word(key: int, counter: int) -> int:
    """64 random bits, which also serve as the key of a further stream."""
    bits = np.uint64(key) + np.uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    return as_word(bits ^ (bits >> np.uint64(31)))  # type: ignore[arg-type]


@helper
def random_below(key: int, counter: int, limit: int) -> int:
    """The limit must be under 2^31."""
    return shift_right(random_word(key, counter), 32) * limit >> 32


@helper
def random_share(key: int, counter: int) -> float:
    """Uniform in [0, 1)."""
    return shift_right(random_word(key, counter), 11) * 2.0**-53


@helper
def random_bell(key: int, counter: int) -> float:
    """Mean 0 and variance 1, from four uniform numbers: near enough to normal for a search."""
    bits = random_word(key, counter)
    pairs = (bits & 0x0000FFFF0000FFFF) + (shift_right(bits, 16) & 0x0000FFFF0000FFFF)
    return ((pairs & 0xFFFFFFFF) + shift_right(pairs, 32) - _QUARTERS_MEAN) * _QUARTERS_SCALE
