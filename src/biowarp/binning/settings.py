"""What the user may choose about a binning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    species: int | None = None
    """The number of bins, or None to find it."""
    min_confidence: float = 0.7
    """From 0 to 1. Reads whose bin is less sure stay unbinned: purer bins, but less complete."""
    seed: int = 0
