"""How often a score arises by chance: E-values and bit scores."""

from biowarp.homology.statistics.parameters import statistics_for
from biowarp.homology.statistics.significance import HIGHEST_CUTOFF, Statistics

__all__ = ["HIGHEST_CUTOFF", "Statistics", "statistics_for"]
