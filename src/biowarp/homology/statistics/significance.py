"""What every law of chance scores under one scoring scheme provides."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s

HIGHEST_CUTOFF = 2048

# A bound on E is trusted only beyond its rounding error, and not at all near underflow.
_RELATIVE_MARGIN = 1e-6
_ABSOLUTE_MARGIN = 1e-270


@dataclass(frozen=True)
class Statistics(ABC):
    """The law of chance scores under one scoring scheme."""

    estimated: bool  # False for the figures of BLAST+
    decay: float  # lambda
    k: float

    def bit_scores(self, scores: Int32s) -> Floats:
        return (self.decay * np.asarray(scores, np.float64) - math.log(self.k)) / math.log(2)

    @abstractmethod
    def evalues(
        self,
        scores: Int32s,
        query_lengths: Int64s,
        target_lengths: Int64s,
        database_residues: int,
    ) -> Floats:
        """The E-value of each pair. Lengths are at least 1. The highest scores give 0."""

    @abstractmethod
    def lowest_passing_scores(
        self, query_lengths: Int64s, length_edges: Int64s, database_residues: int, evalue: float
    ) -> Int32s:
        """A cutoff from 1 to HIGHEST_CUTOFF for each query and each class of target lengths.

        Class c holds the lengths from length_edges[c] up to, but not including, the next edge. No
        positive score below the cutoff has an E-value of `evalue` or less at any of those lengths.
        """


def class_ends(length_edges: Int64s) -> tuple[Int64s, Int64s]:
    """The shortest and the longest length of each class."""
    edges = np.asarray(length_edges, np.int64)
    shortest = np.maximum(edges[:-1], 1)
    return shortest, np.maximum(edges[1:] - 1, shortest)


def with_margin(evalue: float) -> float:
    """What a lower bound on E must exceed to prove that E exceeds `evalue`."""
    return float(evalue) * (1 + _RELATIVE_MARGIN) + _ABSOLUTE_MARGIN


def as_cutoffs(thresholds: Floats) -> Int32s:
    """The lowest whole scores that reach these, within the range of cutoffs."""
    return np.asarray(np.ceil(thresholds).clip(1, HIGHEST_CUTOFF), np.int32)


def five_digits(figure: float) -> float:
    """More than any estimate is good for, and few enough to hide how CPUs differ in last bits."""
    return float(f"{figure:.5g}")
