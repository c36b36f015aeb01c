"""Tables as people and spreadsheets save them."""

import contextlib
import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.encoding import decode
from biowarp.files.input import FilePath, label_of, open_input, read_text

Columns = Mapping[str, Sequence[str]]
"""For each column's usual heading, the others that it may have."""

LONGEST_TITLE = 100  # rows

_LARGEST_TABLE = 1 << 26
_SEPARATORS = ",;\t"
_SPREADSHEETS = ("PK\x03\x04", "\xd0\xcf\x11\xe0")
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
    headings: Mapping[str, str]
    """As written, of the columns that the table has. They may name a unit."""

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def number(self, column: str) -> float:
        try:
            return number_in(self[column], column)
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None


def number_in(text: str, name: str) -> float:
    """With a decimal point or comma."""
    if _THOUSANDS.fullmatch(text):
        raise InputError(
            f"{name} is {text!r}, whose comma may mark decimals or thousands; "
            f"write {text.replace(',', '.')} or {text.replace(',', '')}"
        )
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{name} must be a number, not {text!r}")
    return float(text.replace(",", "."))


def read_table(path: FilePath, columns: Columns, *, required: Collection[str]) -> list[Row]:
    """The rows below the header, which is the first row that has the `required` headings.

    Only letters and digits count in a heading, in either case. Cells are stripped. Empty rows,
    repeats of the header and rows that start with "#" are left out.
    """
    text = read_text(path, max_bytes=_LARGEST_TABLE)
    return table_in(text, label_of(path), columns, required=required)


def table_in(text: str, label: str, columns: Columns, *, required: Collection[str]) -> list[Row]:
    """As `read_table`, for what `read_text` gave."""
    text = _visible(text, label)
    column_of = _columns_by_key(columns)
    separator, header_line, headings = _find_header(text, label, column_of, required)
    places = _places(headings, column_of, f"{label}, line {header_line}")
    found = {column: headings[place] for column, place in places.items()}
    rows = []
    body = (content + "\n" for content in text.split("\n")[header_line:])
    for line, written in rows_in(body, separator, label, header_line):
        where, cells = f"{label}, line {line}", [cell.strip() for cell in written]
        if not any(cells) or cells == headings or _is_comment(cells, where):
            continue
        cells = fitted(cells, len(headings), separator, where)
        known = {column: cells[places[column]] if column in places else "" for column in columns}
        others = {
            heading: cells[place]
            for place, heading in enumerate(headings)
            if place not in places.values()
        }
        rows.append(Row(where, known, others, found))
    return rows


def places_of(headings: list[str], columns: Columns, where: str) -> dict[str, int]:
    """Which of the headings stands for each column, for a table that comes from no file."""
    return _places(headings, _columns_by_key(columns), where)


def lines_of_table(path: FilePath) -> Generator[str, None, None]:
    """For a table of any size. Each line ends in a line feed."""
    label, rest = label_of(path), b""
    with open_input(path) as blocks:
        for block in blocks:
            # The last line may go on in the next block, if only with the line feed of a CRLF.
            *whole, rest = (rest + block).splitlines(keepends=True)
            for line in whole:
                yield _visible(decode(line.rstrip(b"\r\n")), label) + "\n"
            if len(rest) > _LARGEST_TABLE:
                raise InputError(f"{label}: has no line ends; check that it is the right file")
        if rest:
            yield _visible(decode(rest.rstrip(b"\r\n")), label) + "\n"


def ways_to_split(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each separator with the stripped cells that it gives, the most frequent one first."""
    for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
        with contextlib.suppress(csv.Error):  # as for one cell of enormous length
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield separator, [cell.strip() for cell in cells]


def rows_in(
    lines: Iterable[str], separator: str, label: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on. Cells keep their trailing spaces."""
    # Strict reading finds an open quote, but would also refuse spaces after a closing one.
    spaced_quote = re.compile(f'" +(?=[{separator}\n])')
    tidy = (spaced_quote.sub('"', content) for content in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{label}, line {line}: cannot be read as a row ({error}); check its double quotes"
        ) from error


def fitted(cells: list[str], width: int, separator: str, where: str) -> list[str]:
    """As many cells as the header has."""
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"{where}: this row has more cells than the header; put a cell that holds "
            f"{separator!r} in double quotes"
        )
    return cells[:width] + [""] * (width - len(cells))


def _visible(text: str, label: str) -> str:
    if text.startswith(_SPREADSHEETS) or "\0" in text:
        raise InputError(f"{label}: this is a spreadsheet or other binary data; save it as CSV")
    return text.replace("\ufeff", "").replace("\u200b", "")


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def _columns_by_key(columns: Columns) -> dict[str, str]:
    return {_key(name): column for column in columns for name in (column, *columns[column])}


def _find_header(
    text: str, label: str, column_of: Mapping[str, str], required: Collection[str]
) -> tuple[str, int, list[str]]:
    """The separator, the header's line and its cells. Lines go singly, as a title is free text."""
    nearest: set[str] = set()
    for line, content in enumerate(text.split("\n", LONGEST_TITLE)[:LONGEST_TITLE], 1):
        for separator, headings in ways_to_split(content):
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


def _is_comment(cells: list[str], where: str) -> bool:
    if not cells[0].startswith("#"):
        return False
    if any(cells[1:]):  # which may be data after all
        warnings.warn(f"{where}: skipped, as it starts with '#'", BiowarpWarning, stacklevel=3)
    return True
