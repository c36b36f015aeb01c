"""The columns of a table of hits, under BLAST's names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from biowarp.homology.alignment import Alignment
from biowarp.homology.hits import QueryHits
from biowarp.homology.reports.outfmt import expand_columns, words_of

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
    of_query: bool = False  # whether `value` takes the QueryHits instead

    def values(self, query: QueryHits) -> Iterator[Any]:
        return map(self.value, [query] * len(query.hits) if self.of_query else query.hits)


def format_evalue(evalue: float) -> str:
    """Three significant digits at any size."""
    if evalue < _SMALLEST_PRINTED_EVALUE:
        return "0.0"
    return f"{evalue:.2e}" if evalue < 0.001 else f"{evalue:.3g}"


def whole_percent(count: int, total: int) -> int:
    """Rounded, but as in BLAST, 100 only for all."""
    return 100 if count == total else min(int(100 * count / total + 0.5), 99)


def query_ends(alignment: Alignment) -> tuple[int, int]:
    """Where the row starts and ends, counted from 1: backward on the minus strand."""
    first, last = alignment.query_start + 1, alignment.query_end
    return (last, first) if alignment.query_frame < 0 else (first, last)


def target_ends(alignment: Alignment) -> tuple[int, int]:
    first, last = alignment.target_start + 1, alignment.target_end
    return (last, first) if alignment.target_frame < 0 else (first, last)


def _frames(hit: Any) -> tuple[int, int]:
    """BLAST's tables give a protein the frame 0 beside DNA, but 1 beside another protein."""
    frames = hit.alignment.query_frame, hit.alignment.target_frame
    return frames if any(frames) else (1, 1)


def _target_strand(hit: Any) -> str:
    """As in BLAST, only DNA against DNA has one."""
    if not (hit.alignment.query_frame and hit.alignment.target_frame):
        return "N/A"
    return "minus" if hit.alignment.target_frame < 0 else "plus"


def _query_coverage(hit: Any) -> int:
    return whole_percent(hit.alignment.query_end - hit.alignment.query_start, hit.query_length)


def _query_coverage_by_target(hit: Any) -> int:
    if hit.query_covered is None:
        return _query_coverage(hit)
    return whole_percent(hit.query_covered, hit.query_length)


def _target_coverage(hit: Any) -> int:
    return whole_percent(hit.alignment.target_end - hit.alignment.target_start, hit.target_length)


def _without_tabs(title: str) -> str:
    return title.replace("\t", " ")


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
    Column("qstart", "q. start", int, lambda hit: query_ends(hit.alignment)[0]),
    Column("qend", "q. end", int, lambda hit: query_ends(hit.alignment)[1]),
    Column("sstart", "s. start", int, lambda hit: target_ends(hit.alignment)[0]),
    Column("send", "s. end", int, lambda hit: target_ends(hit.alignment)[1]),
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
    _of_hit("stitle", "subject title", str, "target_title", _without_tabs),
    Column("qcovs", "% subject coverage", int, _query_coverage_by_target),
    _of_hit("qnum", "query number", int, "query_index"),
    _of_hit("snum", "subject number", int, "target_index"),
    _of_hit("qaccver", "query acc.ver", str, "query_id"),
    _of_hit("saccver", "subject acc.ver", str, "target_id"),
    Column("sstrand", "subject strand", str, _target_strand),
    Column("qframe", "query frame", int, lambda hit: _frames(hit)[0]),
    Column("sframe", "sbjct frame", int, lambda hit: _frames(hit)[1]),
    Column("frames", "query/sbjct frames", str, lambda hit: "{}/{}".format(*_frames(hit))),
    Column("scovhsp", "% subject hsp coverage", int, _target_coverage),
    Column(
        "qtitle",
        "query title",
        str,
        attrgetter("query_title"),
        needs_alignment=False,
        text=_without_tabs,
        of_query=True,
    ),
)
COLUMNS = {column.name: column for column in _ALL}


def choose_columns(names: str | Iterable[str]) -> list[Column]:
    """`std` stands for the standard twelve."""
    words = words_of(names) if isinstance(names, str) else names
    return [COLUMNS[name] for name in expand_columns(words, STANDARD, COLUMNS)]
