"""The columns of a table of hits, under BLAST's names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from biowarp.errors import OptionError
from biowarp.homology.hits import Hit

STANDARD = (
    *("qseqid", "sseqid", "pident", "length", "mismatch", "gapopen"),
    *("qstart", "qend", "sstart", "send", "evalue", "bitscore"),
)

_SMALLEST_PRINTED_EVALUE = 1e-180  # BLAST's limit


@dataclass(frozen=True)
class Column:
    name: str
    heading: str  # in the comments of format 7
    kind: type
    value: Callable[[Any], Any]  # of a Hit, which has an alignment if the column needs one
    needs_alignment: bool = True
    text: Callable[[Any], str] = str


def format_evalue(evalue: float) -> str:
    """Three significant digits at any size."""
    if evalue < _SMALLEST_PRINTED_EVALUE:
        return "0.0"
    return f"{evalue:.2e}" if evalue < 0.001 else f"{evalue:.3g}"


def whole_percent(count: int, total: int) -> int:
    """Rounded, but as in BLAST, 100 only for all."""
    return 100 if count == total else min(int(100 * count / total + 0.5), 99)


def _query_coverage(hit: Any) -> int:
    return whole_percent(hit.alignment.query_end - hit.alignment.query_start, hit.query_length)


def _of_hit(
    name: str, heading: str, kind: type, field: str, text: Callable[[Any], str] = str
) -> Column:
    return Column(name, heading, kind, attrgetter(field), needs_alignment=False, text=text)


def _of_alignment(
    name: str, heading: str, kind: type, field: str, text: Callable[[Any], str] = str
) -> Column:
    return Column(name, heading, kind, attrgetter(f"alignment.{field}"), text=text)


_ALL = (
    _of_hit("qseqid", "query id", str, "query_id"),
    _of_hit("sseqid", "subject id", str, "target_id"),
    _of_alignment("pident", "% identity", float, "percent_identity", "{:.3f}".format),
    _of_alignment("length", "alignment length", int, "length"),
    _of_alignment("mismatch", "mismatches", int, "mismatches"),
    _of_alignment("gapopen", "gap opens", int, "gap_openings"),
    Column("qstart", "q. start", int, lambda hit: hit.alignment.query_start + 1),
    _of_alignment("qend", "q. end", int, "query_end"),
    Column("sstart", "s. start", int, lambda hit: hit.alignment.target_start + 1),
    _of_alignment("send", "s. end", int, "target_end"),
    _of_hit("evalue", "evalue", float, "evalue", format_evalue),
    _of_hit("bitscore", "bit score", float, "bit_score", "{:.1f}".format),
    _of_hit("score", "score", int, "score"),
    _of_hit("qlen", "query length", int, "query_length"),
    _of_hit("slen", "subject length", int, "target_length"),
    _of_alignment("nident", "identical", int, "identities"),
    _of_alignment("positive", "positives", int, "positives"),
    Column(
        "ppos",
        "% positives",
        float,
        lambda hit: 100 * hit.alignment.positives / hit.alignment.length,
        text="{:.2f}".format,
    ),
    _of_alignment("gaps", "gaps", int, "gaps"),
    Column("qcovhsp", "% hsp coverage", int, _query_coverage),
    _of_alignment("qseq", "query seq", str, "query_row"),
    _of_alignment("sseq", "subject seq", str, "target_row"),
    _of_alignment("btop", "BTOP", str, "btop"),
    _of_alignment("cigar", "CIGAR", str, "cigar"),
    _of_hit("stitle", "subject title", str, "target_title", lambda title: title.replace("\t", " ")),
    Column("qcovs", "% subject coverage", int, _query_coverage),  # a pair has one alignment
    _of_hit("qnum", "query number", int, "query_index"),
    _of_hit("snum", "subject number", int, "target_index"),
    _of_hit("qaccver", "query acc.ver", str, "query_id"),
    _of_hit("saccver", "subject acc.ver", str, "target_id"),
)
COLUMNS = {column.name: column for column in _ALL}


def choose_columns(names: str | Iterable[str]) -> list[Column]:
    """`std` stands for the standard twelve."""
    chosen = []
    for name in names.replace(",", " ").split() if isinstance(names, str) else names:
        if name == "std":
            chosen += [COLUMNS[each] for each in STANDARD]
        elif name in COLUMNS:
            chosen.append(COLUMNS[name])
        else:
            raise OptionError(f"unknown column {name!r}; choose from: std {' '.join(COLUMNS)}")
    return chosen


def format_rows(hits: Sequence[Hit], columns: list[Column]) -> str:
    cells = [map(column.text, map(column.value, hits)) for column in columns]
    return "".join(["\t".join(row) + "\n" for row in zip(*cells, strict=True)])
