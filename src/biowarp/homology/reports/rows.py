"""The two rows of an alignment in blocks for reading, with positions and marks between them."""

from collections.abc import Iterator

import numpy as np

from biowarp.compute.arrays import Bytes
from biowarp.homology.alignment import Alignment
from biowarp.sequences.alphabet import LETTERS
from biowarp.sequences.scoring import Scoring

_COLUMNS_PER_LINE = 60


class Marker:
    """Spells the line between two rows."""

    def __init__(self, scoring: Scoring, *, nucleotides: bool) -> None:
        self._table = np.full((128, 128), ord(" "), np.uint8)
        letters = np.frombuffer(LETTERS.encode(), np.uint8)
        if not nucleotides:
            self._table[np.ix_(letters, letters)] = np.where(scoring.matrix > 0, ord("+"), ord(" "))
        self._table[letters, letters] = ord("|") if nucleotides else letters

    def between(self, query_row: Bytes, target_row: Bytes) -> str:
        """The rows are in ASCII."""
        return self._table[query_row, target_row].tobytes().decode()


def blocks(
    alignment: Alignment, marks: str, query_step: int = 1, target_step: int = 1
) -> Iterator[str]:
    """Each starts with an empty line, and lacks its last newline. A step is 3 for codons."""
    width = len(str(max(alignment.query_end, alignment.target_end)))
    query_positions = range(alignment.query_start + 1, alignment.query_end + 1)
    target_positions = range(alignment.target_start + 1, alignment.target_end + 1)
    for above, between, below in zip(
        _lines(alignment.query_row, query_positions, alignment.query_frame, query_step, width),
        wrapped(marks),
        _lines(alignment.target_row, target_positions, alignment.target_frame, target_step, width),
        strict=True,
    ):
        yield f"\nQuery  {above}\n{'':{width + 9}}{between}\nSbjct  {below}"


def wrapped(row: str) -> list[str]:
    return [row[at : at + _COLUMNS_PER_LINE] for at in range(0, len(row), _COLUMNS_PER_LINE)]


def _lines(row: str, positions: range, frame: int, step: int, width: int) -> Iterator[str]:
    """Each letter takes `step` of the positions. A line of gaps shows none."""
    if frame < 0:
        positions = positions[::-1]
    for letters in wrapped(row):
        if taken := step * (len(letters) - letters.count("-")):
            yield f"{positions[0]:<{width}}  {letters}  {positions[taken - 1]}"
            positions = positions[taken:]
        else:
            yield f"{'':{width}}  {letters}"
