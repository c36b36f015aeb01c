"""A file of cases, read in parts and kept at about a byte a cell."""

import contextlib
import itertools
import warnings
from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from biowarp.errors import BiowarpWarning, InputError, MemoryLimitError
from biowarp.files.input import FilePath, label_of
from biowarp.files.tables import LONGEST_TITLE, fitted, lines_of_table, rows_in, ways_to_split
from biowarp.inference.evidence.headings import Headings
from biowarp.inference.evidence.table import GrowingColumn, Table
from biowarp.inference.model import Model
from biowarp.inference.names import near_matches, suggestion
from biowarp.wording import byte_size, listed

_CELLS_AT_ONCE = 1 << 18
_BYTES_A_CELL = 2  # as a code, and again as a state
_BYTES_A_TEXT = 150


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    variables: int
    """How many of the cells name one."""

    @property
    def width(self) -> int:
        return _width(self.cells)

    def may_be_a_case(self, states: set[str]) -> bool:
        """As where variables and states are both numbers. The first cell may be an id."""
        return states.issuperset(filter(None, self.cells[self.width > 1 :]))


def _width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def read_cases(path: FilePath, model: Model, memory: int) -> Table:
    label, numbers = label_of(path), array("q")
    states = {state for states in model.states.values() for state in states}
    with contextlib.closing(lines_of_table(path)) as lines:
        head = list(itertools.islice(lines, LONGEST_TITLE))
        header = _find_header(head, label, model, states)
        columns = list(map(GrowingColumn, header.cells))
        rows = _cases(itertools.chain(head[header.line :], lines), header, label, states)
        while some := list(itertools.islice(rows, _CELLS_AT_ONCE // len(columns) + 1)):
            numbers.extend(line for line, _ in some)
            transposed = zip(*(cells for _, cells in some), strict=True)
            for column, cells in zip(columns, transposed, strict=True):
                column.extend(cells)
            _check_size(columns, len(numbers), memory, label)
    if not numbers:
        warnings.warn(f"{label}: it has a header, but no cases", BiowarpWarning, stacklevel=2)
    return Table(
        [column.finished() for column in columns],
        len(numbers),
        f"{label}, line {header.line}",
        lambda case: f"{label}, line {numbers[case]}",
    )


def _check_size(columns: list[GrowingColumn], cases: int, memory: int, label: str) -> None:
    held = sum(cases * _BYTES_A_CELL + column.distinct * _BYTES_A_TEXT for column in columns)
    if held > memory:
        raise MemoryLimitError(
            f"{label}: its first {cases:,} cases already take {byte_size(held)}; split the file, "
            "or allow more memory"
        )


def _find_header(head: list[str], label: str, model: Model, states: set[str]) -> _Header:
    """The first line that names a variable, unless a wider one names more: then it was a title."""
    headings, best, widest = Headings(model), None, None
    for number, content in enumerate(head, 1):
        readings = [
            _Header(number, separator, cells, len(set(map(headings.meaning, cells)) - {None}))
            for separator, cells in ways_to_split(content)
            if _width(cells) > (best.width if best else 0)
        ]
        if not readings:
            continue
        line = max(readings, key=lambda reading: reading.variables)
        if widest is None or line.width > widest.width:
            widest = line
        is_plausible = (line is widest and not best) or not line.may_be_a_case(states)
        if is_plausible and line.variables > (best.variables if best else 0):
            best = line
    if best:
        return best
    if widest is None:
        raise InputError(f"{label}: it is empty; check how it was made")
    cells = list(filter(None, widest.cells))
    cell = next((each for each in cells if near_matches(each, model.variables)), cells[0])
    raise InputError(
        f"{label}: found no header that names variables, separated by commas, semicolons or tabs. "
        f"Line {widest.line} has {cell[:80]!r}; {suggestion(cell, model.variables, 'variables')}"
    )


def _cases(
    lines: Iterable[str], header: _Header, label: str, states: set[str]
) -> Iterator[tuple[int, list[str]]]:
    """A row of empty cells is a case. A blank line is such a row only in a table of one column."""
    width, blank, short, last = len(header.cells), [], [], 0
    may_repeat = not states.issuperset(header.cells)
    for line, cells in rows_in(lines, header.separator, label, header.line):
        if len(cells) <= 1 < width:
            if not (text := "".join(cells).strip()):
                blank.append(line)
                continue
            if text.startswith("#"):
                continue
        if may_repeat and cells == header.cells:
            continue
        if len(cells) != width:
            if 0 < len(cells) < header.width:
                short.append(line)
            cells = fitted(cells, width, header.separator, f"{label}, line {line}")
        last = line
        yield line, cells
    between = [line for line in blank if line < last]
    _warn(label, between, "blank, so skipped; a case with nothing observed needs its separators")
    _warn(label, short, "fewer cells than the header has; the last ones count as unobserved")


def _warn(label: str, lines: list[int], text: str) -> None:
    if lines:
        place = f"line{'s' * (len(lines) > 1)} {listed(list(map(str, lines)))}"
        warnings.warn(f"{label}, {place}: {text}", BiowarpWarning, stacklevel=2)
