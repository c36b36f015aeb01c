"""What a report says about a search besides its hits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from biowarp.sequences.scoring import Scoring


@dataclass(frozen=True)
class ReportContext:
    """Nothing here depends on the device, so neither does a report."""

    database: str
    target_count: int
    target_residues: int
    scoring: Scoring
    has_statistics: bool
    mode: str  # blastp, blastn, blastx or tblastn
    target_sizes: Callable[[], Iterator[tuple[str, int]]]  # every name and length, in input order
