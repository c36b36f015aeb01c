"""Format 0: alignments for people to read, laid out as search lays them out."""

from biowarp._version import __version__
from biowarp.homology.alignment import Alignment
from biowarp.homology.pairwise.batch import Batch
from biowarp.homology.reports.rows import Marker, blocks
from biowarp.sequences.scoring import Scoring


class ReadableText:
    def __init__(self, scoring: Scoring, mode: str) -> None:
        self._scoring, self._mode = scoring, mode
        self._marker = Marker(scoring, nucleotides=scoring.nucleotides)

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
        marks, start, parts = self._marker.between(*columns), 0, []
        for pair, alignment in zip(batch.pairs(), batch.alignments, strict=True):
            parts.append(
                f"\n\nQuery= {pair.query_id}  Length={pair.query_length}\n"
                f"Sbjct= {pair.target_id}  Length={pair.target_length}\n\n"
                f" Score = {pair.score}\n {_counts(alignment)}\n"
            )
            own_marks = marks[start : start + alignment.length]
            parts += [f"{block}\n" for block in blocks(alignment, own_marks)]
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
