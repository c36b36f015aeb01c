"""The formats that `--outfmt` names."""

from dataclasses import dataclass

from biowarp._version import __version__
from biowarp.errors import OptionError
from biowarp.homology.hits import QueryHits
from biowarp.homology.reports import pairwise
from biowarp.homology.reports.columns import COLUMNS, choose_columns, format_rows
from biowarp.homology.reports.context import ReportContext


@dataclass(frozen=True)
class Format:
    """A format as the user asked for it, checked before any work starts."""

    number: str
    column_names: str

    @classmethod
    def parse(cls, text: str) -> "Format":
        number, *names = text.replace(",", " ").split() or [""]
        if number not in ("0", "6", "7"):
            raise OptionError(
                f"unknown output format {number!r}; choose 6 (table), 7 (table with comments) or "
                "0 (alignments)"
            )
        if number == "0" and names:
            raise OptionError("output format 0 takes no columns; use format 6 or 7 with them")
        choose_columns(names)
        return cls(number, " ".join(names))

    @property
    def needs_alignments(self) -> bool:
        return any(column.needs_alignment for column in choose_columns(self.column_names or "std"))


class Report:
    """The text of a search, piece by piece, so that it can be written as the results come."""

    def __init__(self, chosen: Format, context: ReportContext) -> None:
        self._number, self._context = chosen.number, context
        self._columns = choose_columns(chosen.column_names or "std")
        self.notice: str | None = None
        if not (context.has_statistics or chosen.column_names or chosen.number == "0"):
            # Nothing else would say how good a hit is, and a 13th column would break parsers.
            self._columns[-1] = COLUMNS["score"]
            self.notice = "the last column holds the raw score in place of the bit score"

    def opening(self) -> str:
        return pairwise.opening(self._context) if self._number == "0" else ""

    def section(self, query: QueryHits) -> str:
        if self._number == "0":
            return pairwise.section(query, self._context)
        comments = self._comments(query) if self._number == "7" else ""
        return comments + format_rows(query.hits, self._columns)

    def closing(self, query_count: int) -> str:
        return f"# BLAST processed {query_count} queries\n" if self._number == "7" else ""

    def _comments(self, query: QueryHits) -> str:
        """Parsers know these lines by BLAST's words."""
        title = query.query_title.replace("\t", " ") or query.query_id
        lines = [
            f"BLASTP biowarp-{__version__}",
            f"Query: {title}",
            f"Database: {self._context.database}",
        ]
        if query.hits:
            lines.append(f"Fields: {', '.join(column.heading for column in self._columns)}")
        lines.append(f"{len(query.hits)} hits found")
        return "".join(f"# {line}\n" for line in lines)
