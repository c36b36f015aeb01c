"""The lengths that blastx and tblastn put into the E-value formula for proteins."""

import numpy as np

from biowarp.compute.arrays import Int64s, Integers


def translated_terms(
    mode: str,
    query_lengths: Int64s,
    target_lengths: Int64s,
    frames: Integers,
    database_residues: int,
) -> tuple[Int64s, Int64s, int]:
    """The last three arguments of `Statistics.evalues`, from lengths before translation.

    The translated side, the query for blastx and the target for tblastn, counts the whole codons
    of the hit's own frame (1 to 3, or -1 to -3). tblastn counts a third of the database's bases,
    rounded down, also when `-dbsize` gives them. Nothing accounts for there being six frames, and
    bit scores are those of proteins. (Where a target matches in several frames, tblastn itself
    takes the length of one of them for all.)
    """
    if mode == "blastx":
        return _codons(query_lengths, frames), target_lengths, database_residues
    if mode == "tblastn":
        return query_lengths, _codons(target_lengths, frames), max(1, database_residues // 3)
    raise ValueError(f"{mode} translates nothing")


def _codons(lengths: Int64s, frames: Integers) -> Int64s:
    return np.asarray((lengths - (np.abs(frames) - 1)) // 3, np.int64)
