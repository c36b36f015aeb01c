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

    @property
    def query_step(self) -> int:
        """How many of the query's letters make one of an aligned row."""
        return 3 if self.mode == "blastx" else 1

    @property
    def target_step(self) -> int:
        return 3 if self.mode == "tblastn" else 1
