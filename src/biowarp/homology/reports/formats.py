"""The formats that `--outfmt` names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from biowarp.errors import OptionError
from biowarp.homology.hits import QueryHits
from biowarp.homology.reports.columns import COLUMNS, choose_columns
from biowarp.homology.reports.context import ReportContext
from biowarp.homology.reports.layout import Layout
from biowarp.homology.reports.outfmt import split_format
from biowarp.homology.reports.page import Page
from biowarp.homology.reports.pairwise import Pairwise
from biowarp.homology.reports.sam import Sam
from biowarp.homology.reports.tables import CommentedTable, JsonLines, Table

_WITH_COLUMNS: dict[str, type[Table]] = {"6": Table, "7": CommentedTable, "jsonl": JsonLines}
_FIXED: dict[str, Callable[[ReportContext], Layout]] = {"0": Pairwise, "sam": Sam, "html": Page}


@dataclass(frozen=True)
class Format:
    """A format as the user asked for it, checked before any work starts."""

    name: str
    column_names: str

    @classmethod
    def parse(cls, text: str) -> "Format":
        name, names = split_format(text)
        if name not in _WITH_COLUMNS and name not in _FIXED:
            raise OptionError(
                f"unknown output format {name!r}; choose 6 (table), 7 (table with comments), "
                "0 (alignments), sam, jsonl or html"
            )
        if name in _FIXED and names:
            raise OptionError(f"output format {name} takes no columns; use 6, 7 or jsonl with them")
        choose_columns(names)
        return cls(name, " ".join(names))

    @property
    def needs_alignments(self) -> bool:
        return any(column.needs_alignment for column in choose_columns(self.column_names or "std"))


class Report:
    """The `Layout` of a format, with what the user should be told about it."""

    def __init__(self, chosen: Format, context: ReportContext) -> None:
        self.notice: str | None = None
        if chosen.name in _FIXED:
            self._layout = _FIXED[chosen.name](context)
            return
        columns = choose_columns(chosen.column_names or "std")
        # Without statistics, no standard column says how good a hit is.
        if not (context.has_statistics or chosen.column_names):
            if chosen.name == "jsonl":
                columns.append(COLUMNS["score"])
            else:  # a 13th column would break parsers
                columns[-1] = COLUMNS["score"]
                self.notice = "the last column holds the raw score in place of the bit score"
        self._layout = _WITH_COLUMNS[chosen.name](context, columns)

    def opening(self) -> Iterator[str]:
        return self._layout.opening()

    def section(self, query: QueryHits) -> str:
        return self._layout.section(query)

    def closing(self, query_count: int) -> str:
        return self._layout.closing(query_count)
