"""Small tables as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.input import FilePath, label_of, read_text

Columns = Mapping[str, Sequence[str]]
"""For each column's usual heading, the others that it may have."""

_LARGEST_TABLE = 1 << 26
_SEPARATORS = ",;\t"
_LONGEST_TITLE = 100  # rows
_SPREADSHEETS = ("PK\x03\x04", "\xd0\xcf\x11\xe0")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Row:
    where: str
    """The file and the line, for messages."""
    cells: dict[str, str]
    """By usual heading. A column that the table lacks is blank."""
    others: dict[str, str]
    """The cells of the columns that were not asked for, by their headings as written."""

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def number(self, column: str) -> float:
        """With a decimal point or comma."""
        text = self[column]
        if _THOUSANDS.fullmatch(text):
            raise InputError(
                f"{self.where}: {column} is {text!r}, whose comma may mark decimals or thousands; "
                f"write {text.replace(',', '.')} or {text.replace(',', '')}"
            )
        if not _NUMBER.fullmatch(text):
            raise InputError(f"{self.where}: {column} must be a number, not {text!r}")
        return float(text.replace(",", "."))


def read_table(path: FilePath, columns: Columns, *, required: Collection[str]) -> list[Row]:
    """The rows below the header, which is the first row that has the `required` headings.

    Only letters and digits count in a heading, in either case. Cells are stripped. Empty rows,
    repeats of the header and rows that start with "#" are left out.
    """
    label = label_of(path)
    text = read_text(path, max_bytes=_LARGEST_TABLE).translate(_INVISIBLE)
    if text.startswith(_SPREADSHEETS) or "\0" in text:
        raise InputError(f"{label}: this is a spreadsheet or other binary data; save it as CSV")
    column_of = {_key(name): column for column in columns for name in (column, *columns[column])}
    separator, header_line, headings = _find_header(text, label, column_of, required)
    places = _places(headings, column_of, f"{label}, line {header_line}")
    rows = []
    for line, cells in _rows(text, separator, label, header_line):
        where = f"{label}, line {line}"
        if not any(cells) or cells == headings or _is_comment(cells, where):
            continue
        if any(cells[len(headings) :]):
            raise InputError(
                f"{where}: this row has more cells than the header; put a cell that holds "
                f"{separator!r} in double quotes"
            )
        cells += [""] * (len(headings) - len(cells))
        known = {column: cells[places[column]] if column in places else "" for column in columns}
        others = {
            heading: cells[place]
            for place, heading in enumerate(headings)
            if place not in places.values()
        }
        rows.append(Row(where, known, others))
    return rows


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def _find_header(
    text: str, label: str, column_of: Mapping[str, str], required: Collection[str]
) -> tuple[str, int, list[str]]:
    """The separator, the header's line and its cells. Lines go singly, as a title is free text."""
    nearest: set[str] = set()
    for line, content in enumerate(text.split("\n", _LONGEST_TITLE)[:_LONGEST_TITLE], 1):
        for separator in sorted(_SEPARATORS, key=content.count, reverse=True):
            reader = csv.reader(
                [content[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
            )
            headings = [cell.strip() for cell in next(reader)]
            found = {column_of[key] for key in map(_key, headings) if key in column_of}
            if found.issuperset(required):
                return separator, line, headings
            nearest = max(nearest, found.intersection(required), key=len)
    if not text.strip():
        raise InputError(f"{label}: it is empty; check how it was made")
    missing = " and ".join(repr(column) for column in required if column not in nearest)
    raise InputError(
        f"{label}: found no header with {missing}; start the table with a row of headings, "
        "separated by commas, semicolons or tabs"
    )


def _places(headings: list[str], column_of: Mapping[str, str], where: str) -> dict[str, int]:
    """Beside a column with the usual heading, one with another of its headings is ignored."""
    candidates: dict[str, list[int]] = {}
    for place, key in enumerate(map(_key, headings)):
        if key in column_of:
            candidates.setdefault(column_of[key], []).append(place)
    places = {}
    for column, found in candidates.items():
        first, *rivals = [each for each in found if _key(headings[each]) == _key(column)] or found
        if rivals:
            raise InputError(
                f"{where}: both {headings[first]!r} and {headings[rivals[0]]!r} could be the "
                f"column {column!r}; rename or remove one"
            )
        places[column] = first
    return places


def _rows(text: str, separator: str, label: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on."""
    body = "".join(text.split("\n", skipped)[skipped:])
    # Strict reading finds an open quote, but would also refuse spaces after a closing one.
    body = re.sub(f'" +(?=[{separator}\n]|\\Z)', '"', body)
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{label}, line {line}: cannot be read as a row ({error}); check its double quotes"
        ) from error


def _is_comment(cells: list[str], where: str) -> bool:
    if not cells[0].startswith("#"):
        return False
    if any(cells[1:]):  # which may be data after all
        warnings.warn(f"{where}: skipped, as it starts with '#'", BiowarpWarning, stacklevel=3)
    return True
