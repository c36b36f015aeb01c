"""Format 0: alignments for people to read, laid out as search lays them out."""

import numpy as np

from biowarp._version import __version__
from biowarp.homology.alignment import Alignment
from biowarp.homology.pairwise.batch import Batch
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring

_COLUMNS_PER_LINE = 60


class ReadableText:
    def __init__(self, scoring: Scoring, mode: str) -> None:
        self._scoring, self._mode = scoring, mode
        letters = np.frombuffer(alphabet.LETTERS.encode(), np.uint8)
        self._marks = np.full((128, 128), ord(" "), np.uint8)  # by the two characters of a column
        if not scoring.nucleotides:
            self._marks[np.ix_(letters, letters)] = np.where(scoring.matrix > 0, ord("+"), ord(" "))
        self._marks[letters, letters] = ord("|") if scoring.nucleotides else letters

    def opening(self) -> str:
        scoring = self._scoring
        return (
            f"biowarp {__version__}: optimal {self._mode} alignment\n\n"
            f"Matrix: {scoring.name}\n"
            f"Gap Penalties: Existence: {scoring.gap_open}, Extension: {scoring.gap_extend}\n"
        )

    def section(self, batch: Batch) -> str:
        size, spelling = batch.summary("length").sum(), batch.spelling
        columns = spelling.query_rows[:size], spelling.target_rows[:size]
        marks, start, parts = self._marks[columns].tobytes().decode(), 0, []
        for pair, alignment in zip(batch.pairs(), batch.alignments, strict=True):
            parts.append(
                f"\n\nQuery= {pair.query_id}  Length={pair.query_length}\n"
                f"Sbjct= {pair.target_id}  Length={pair.target_length}\n\n"
                f" Score = {pair.score}\n {_counts(alignment)}\n"
            )
            parts += _blocks(alignment, marks[start : start + alignment.length])
            start += alignment.length
        return "".join(parts)


def _counts(alignment: Alignment) -> str:
    if not (length := alignment.length):
        return "No pair of residues scores above 0."
    counts = alignment.identities, alignment.positives, alignment.gaps
    return ", ".join(
        f"{name} = {count}/{length} ({100 * count / length:.1f}%)"
        for name, count in zip(("Identities", "Positives", "Gaps"), counts, strict=True)
    )


def _blocks(alignment: Alignment, marks: str) -> list[str]:
    width = len(str(max(alignment.query_end, alignment.target_end)))
    queries = _lines("Query", alignment.query_row, alignment.query_start, width)
    targets = _lines("Sbjct", alignment.target_row, alignment.target_start, width)
    indent = " " * (width + 9)
    return [
        f"\n{query}\n{indent}{marks[at : at + _COLUMNS_PER_LINE]}\n{target}\n"
        for at, query, target in zip(
            range(0, len(marks), _COLUMNS_PER_LINE), queries, targets, strict=True
        )
    ]


def _lines(label: str, row: str, before: int, width: int) -> list[str]:
    """A line of nothing but gaps shows no positions."""
    lines = []
    for at in range(0, len(row), _COLUMNS_PER_LINE):
        letters = row[at : at + _COLUMNS_PER_LINE]
        last = before + len(letters) - letters.count("-")
        if last == before:
            lines.append(f"{label}  {' ' * width}  {letters}")
        else:
            lines.append(f"{label}  {str(before + 1).ljust(width)}  {letters}  {last}")
        before = last
    return lines
