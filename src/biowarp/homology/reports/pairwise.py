"""Format 0: alignments for people to read, laid out as BLAST users know them."""

from collections.abc import Iterator

from biowarp._version import __version__
from biowarp.homology.alignment import Alignment
from biowarp.homology.hits import Hit, QueryHits
from biowarp.homology.reports.columns import format_evalue, whole_percent
from biowarp.homology.reports.context import ReportContext
from biowarp.sequences.alphabet import LETTERS

_COLUMNS_PER_LINE = 60
_TITLE_WIDTH = 60


def opening(context: ReportContext) -> str:
    scoring = context.scoring
    return (
        f"biowarp {__version__}: exact Smith-Waterman search\n\n"
        f"Database: {context.database}\n"
        f"          {context.target_count:,} sequences; {context.target_residues:,} total letters\n"
        f"Matrix: {scoring.name}\n"
        f"Gap Penalties: Existence: {scoring.gap_open}, Extension: {scoring.gap_extend}\n"
    )


def section(query: QueryHits, context: ReportContext) -> str:
    lines = ["", "", f"Query= {query.query_title or query.query_id}", ""]
    lines += [f"Length={query.query_length}", ""]
    if query.masked_residues:
        lines += [f"Residues that score as X, after masking: {query.masked_residues}", ""]
    if query.hits:
        lines += _overview(query, context)
    else:
        lines.append("***** No hits found *****")
    matrix = context.scoring.matrix.tolist()
    for hit in query.hits:
        lines += _hit(hit, context, matrix)
    return "\n".join(lines) + "\n"


def _overview(query: QueryHits, context: ReportContext) -> Iterator[str]:
    statistics = f"{'Bits':>9}{'E-value':>11}" if context.has_statistics else ""
    yield f"{'Sequences producing alignments:':<{_TITLE_WIDTH}}{'Score':>8}{statistics}"
    yield ""
    for hit in query.hits:
        title = hit.target_title.replace("\t", " ") or hit.target_id
        if len(title) > _TITLE_WIDTH:
            title = title[: _TITLE_WIDTH - 3] + "..."
        if context.has_statistics:
            statistics = f"{hit.bit_score:>9.1f}{format_evalue(hit.evalue):>11}"
        yield f"{title:<{_TITLE_WIDTH}}{hit.score:>8}{statistics}"


def _hit(hit: Hit, context: ReportContext, matrix: list[list[int]]) -> Iterator[str]:
    alignment = hit.alignment
    assert alignment is not None
    yield from ("", "", f">{hit.target_title or hit.target_id}", f"Length={hit.target_length}", "")
    if context.has_statistics:
        expect = format_evalue(hit.evalue)
        yield f" Score = {hit.bit_score:.1f} bits ({hit.score}),  Expect = {expect}"
    else:
        yield f" Score = {hit.score}"
    counts = {
        "Identities": alignment.identities,
        "Positives": alignment.positives,
        "Gaps": alignment.gaps,
    }
    yield " " + ", ".join(
        f"{name} = {count}/{alignment.length} ({whole_percent(count, alignment.length)}%)"
        for name, count in counts.items()
    )
    yield from _rows(alignment, matrix)


def _rows(alignment: Alignment, matrix: list[list[int]]) -> Iterator[str]:
    width = len(str(max(alignment.query_end, alignment.target_end)))
    query_at, target_at = alignment.query_start, alignment.target_start
    for start in range(0, alignment.length, _COLUMNS_PER_LINE):
        query = alignment.query_row[start : start + _COLUMNS_PER_LINE]
        target = alignment.target_row[start : start + _COLUMNS_PER_LINE]
        query_line, query_at = _row("Query", query, query_at, width)
        target_line, target_at = _row("Sbjct", target, target_at, width)
        marks = "".join(_mark(*pair, matrix) for pair in zip(query, target, strict=True))
        yield from ("", query_line, " " * (width + 9) + marks, target_line)


def _row(label: str, letters: str, before: int, width: int) -> tuple[str, int]:
    """The line, and the position of its last residue. A line of gaps shows no positions."""
    last = before + len(letters) - letters.count("-")
    if last == before:
        return f"{label}  {'':<{width}}  {letters}", last
    return f"{label}  {before + 1:<{width}}  {letters}  {last}", last


def _mark(query: str, target: str, matrix: list[list[int]]) -> str:
    if query == target:
        return query
    if "-" in (query, target):
        return " "
    return "+" if matrix[LETTERS.index(query)][LETTERS.index(target)] > 0 else " "
