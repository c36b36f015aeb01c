"""What an alignment of pairs returns."""

from dataclasses import dataclass

from biowarp.homology.alignment import Alignment


@dataclass(frozen=True, slots=True, kw_only=True)
class AlignedPair:
    """A query, a target and their best alignment."""

    query_id: str
    target_id: str
    score: int
    query_index: int
    """Counts from 0 among the records that were read, and so tells equal names apart."""
    target_index: int
    query_length: int
    target_length: int
    alignment: Alignment | None
    """None if only scores were asked for."""
