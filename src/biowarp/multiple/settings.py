"""The options of an alignment, already checked."""

from dataclasses import dataclass, field
from typing import Literal

Method = Literal["auto", "accurate", "large", "anchored"]
Objective = Literal["consistency", "sp"]


@dataclass(frozen=True)
class Annealing:
    population: int = 8
    """Of all islands together."""
    islands: int = 2
    generations: int = 20
    """At most; 0 gives the best progressive start."""
    patience: int = 5
    """Stop after this many generations without a better alignment; 0 never stops.

    It is checked at every fifth generation.
    """
    start_temperature: float = 1.0
    """At 1, the loss of what holds one average residue in its column has a chance of 1/e."""
    end_temperature: float = 0.01
    migration_interval: int = 5
    effort: float = 1.0
    """Scales the mutations of one individual in one generation, which grow with the family."""
    objective: Objective = "consistency"
    time_limit: float | None = None
    """Seconds of annealing for one family. The starts count, but are always finished."""


@dataclass(frozen=True)
class Settings:
    method: Method = "auto"
    seed: int = 0
    annealing: Annealing = field(default_factory=Annealing)
