"""A pairwise alignment and the ways to spell it."""

import itertools
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Alignment:
    """Positions are as in Python: `query[query_start:query_end]` is the aligned part.

    They count letters of the sequence as it was given, whatever the strand or the frame.
    """

    query_start: int
    query_end: int
    target_start: int
    target_end: int
    identities: int
    positives: int
    """Pairs that are identical or score above zero."""
    gap_openings: int
    query_row: str
    """The aligned part of the query as read in its frame, with "-" for gaps."""
    target_row: str
    query_frame: int = 0
    """As in BLAST: 0 for a protein, 1 to 3 on the given strand, and -1 to -3 on the other."""
    target_frame: int = 0

    @property
    def length(self) -> int:
        return len(self.query_row)

    @property
    def gaps(self) -> int:
        """Columns with a gap in either row."""
        return self.query_row.count("-") + self.target_row.count("-")

    @property
    def mismatches(self) -> int:
        return self.length - self.gaps - self.identities

    @property
    def percent_identity(self) -> float:
        """0 for an empty alignment."""
        return 100 * self.identities / max(self.length, 1)

    @property
    def cigar(self) -> str:
        """As in SAM, with the target as the reference: I is a gap in the target."""
        operations = (
            "D" if query == "-" else "I" if target == "-" else "M"
            for query, target in zip(self.query_row, self.target_row, strict=True)
        )
        return "".join(f"{len(list(run))}{name}" for name, run in itertools.groupby(operations))

    @property
    def btop(self) -> str:
        """BLAST's traceback operations: the lengths of identical runs, and all other columns."""
        columns = zip(self.query_row, self.target_row, strict=True)
        return "".join(
            str(len(list(run))) if identical else "".join(map("".join, run))
            for identical, run in itertools.groupby(columns, lambda pair: pair[0] == pair[1])
        )
