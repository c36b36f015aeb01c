"""What `--outfmt` asks for, and the text that it gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from biowarp.errors import OptionError
from biowarp.homology.pairwise.results import AlignedPair
from biowarp.homology.reports.columns import whole_percent

READABLE, TABLE, FASTA = "0", "6", "fasta"

_STANDARD = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send score"
_STANDARD_WITHOUT_ALIGNMENTS = "qseqid sseqid score"
_FASTA_WIDTH = 60

_Column = Callable[[Any], object]


def _position(start: str, end: str) -> _Column:
    """A first residue counts from 1. Where there is none, its place is that of the last."""
    span = attrgetter(f"alignment.{start}", f"alignment.{end}")

    def position(pair: Any) -> object:
        before, last = span(pair)
        return min(before + 1, last)

    return position


def _query_coverage(pair: Any) -> int:
    return whole_percent(pair.alignment.query_end - pair.alignment.query_start, pair.query_length)


_OF_PAIRS: dict[str, _Column] = {
    "qseqid": attrgetter("query_id"),
    "sseqid": attrgetter("target_id"),
    "score": attrgetter("score"),
    "qlen": attrgetter("query_length"),
    "slen": attrgetter("target_length"),
    "qnum": attrgetter("query_index"),
    "snum": attrgetter("target_index"),
}
_OF_ALIGNMENTS: dict[str, _Column] = {
    "pident": lambda pair: f"{pair.alignment.percent_identity:.3f}",
    "length": attrgetter("alignment.length"),
    "mismatch": attrgetter("alignment.mismatches"),
    "gapopen": attrgetter("alignment.gap_openings"),
    "qstart": _position("query_start", "query_end"),
    "qend": attrgetter("alignment.query_end"),
    "sstart": _position("target_start", "target_end"),
    "send": attrgetter("alignment.target_end"),
    "nident": attrgetter("alignment.identities"),
    "positive": attrgetter("alignment.positives"),
    "ppos": lambda pair: f"{100 * pair.alignment.positives / (pair.alignment.length or 1):.2f}",
    "gaps": attrgetter("alignment.gaps"),
    "qcovhsp": _query_coverage,
    "qseq": attrgetter("alignment.query_row"),
    "sseq": attrgetter("alignment.target_row"),
    "btop": attrgetter("alignment.btop"),
    "cigar": attrgetter("alignment.cigar"),
}
_COLUMNS = _OF_PAIRS | _OF_ALIGNMENTS


@dataclass(frozen=True)
class Format:
    kind: str
    columns: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None, *, score_only: bool) -> "Format":
        default = TABLE if score_only else READABLE
        kind, *names = (default if text is None else text).replace(",", " ").split() or [""]
        if kind not in (READABLE, TABLE, FASTA):
            raise OptionError(f"unknown output format {text!r}: choose 0, 6 or fasta")
        if names and kind != TABLE:
            raise OptionError(f"format {kind} takes no columns; only format 6 does")
        standard = (_STANDARD_WITHOUT_ALIGNMENTS if score_only else _STANDARD).split()
        columns = [
            column
            for name in names or ["std"]
            for column in (standard if name == "std" else [name])
        ]
        for name in columns:
            if name not in _COLUMNS:
                raise OptionError(f"unknown column {name!r}; choose from: std {' '.join(_COLUMNS)}")
        chosen = cls(kind, tuple(columns) if kind == TABLE else ())
        if score_only and chosen.needs_alignments:
            raise OptionError(
                f"--outfmt {text!r} needs alignments, which --score-only skips; its columns are: "
                + " ".join(_OF_PAIRS)
            )
        return chosen

    @property
    def needs_alignments(self) -> bool:
        return self.kind != TABLE or any(name in _OF_ALIGNMENTS for name in self.columns)


def table(pairs: Sequence[AlignedPair], columns: Sequence[str]) -> str:
    cells = [map(str, map(_COLUMNS[name], pairs)) for name in columns]
    return "".join(["\t".join(row) + "\n" for row in zip(*cells, strict=True)])


def aligned_fasta(pairs: Sequence[AlignedPair]) -> str:
    return "".join([line for pair in pairs for line in _records(pair)])


def _records(pair: AlignedPair) -> Iterator[str]:
    alignment = pair.alignment
    assert alignment is not None
    for name, start, end, row in (
        (pair.query_id, alignment.query_start, alignment.query_end, alignment.query_row),
        (pair.target_id, alignment.target_start, alignment.target_end, alignment.target_row),
    ):
        yield f">{name} {min(start + 1, end)}-{end} score={pair.score}\n"
        for at in range(0, len(row), _FASTA_WIDTH):
            yield row[at : at + _FASTA_WIDTH] + "\n"
