"""The six columns that describe a person: all of a .fam, and the start of a .ped."""

import warnings
from collections.abc import Iterator

from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.blocks import Blocks
from biowarp.files.encoding import decode
from biowarp.files.input import FilePath, label_of, open_input
from biowarp.inference.pedigrees.people import (
    AFFECTED,
    FEMALE,
    MALE,
    UNAFFECTED,
    UNKNOWN,
    People,
    Row,
    people_of,
)
from biowarp.inference.pedigrees.readers.lines import table_rows
from biowarp.wording import counted

_COLUMNS = 6
_BLANKS = ("0", "-9", ".", "NA", "na", "?", "-")
_UNKNOWNS = dict.fromkeys((*_BLANKS, "n/a", "nan", "u", "unknown", "missing", "other"), UNKNOWN)
_SEXES = _UNKNOWNS | dict.fromkeys(("1", "m", "male"), MALE)
_SEXES |= dict.fromkeys(("2", "f", "female"), FEMALE)
_PHENOTYPES = _UNKNOWNS | {"1": UNAFFECTED, "unaffected": UNAFFECTED}
_PHENOTYPES |= {"2": AFFECTED, "affected": AFFECTED}
_SEX_HEADINGS = ("sex", "gender")


def read_fam(path: FilePath) -> People:
    """Columns after the sixth are ignored."""
    label, rows, columns = label_of(path), list[Row](), 0
    with open_input(path) as blocks:
        for row, rest in person_rows(blocks, label):
            count = len(rest.split())
            if rows and count != columns:
                raise uneven(row, count, rows[0], columns, label)
            rows.append(row)
            columns = count
    return people_of(rows, label)


def uneven(row: Row, count: int, first: Row, columns: int, label: str) -> InputError:
    """A space in an id or a blank cell shifts the columns. The counts are those after the sixth."""
    return InputError(
        f"{label}, line {row.line}: this row has {_COLUMNS + count:,} columns, but line "
        f"{first.line} has {_COLUMNS + columns:,}; write 0 for all that is missing, and no spaces "
        "within a cell"
    )


def person_rows(blocks: Blocks, label: str) -> Iterator[tuple[Row, bytes]]:
    """Each with the rest of its line."""
    odd_sexes = []
    blank_ids: dict[tuple[str, str], int] = {}
    blank_parents: set[tuple[str, str]] = set()
    for line, text in table_rows(blocks, label, _COLUMNS):
        cells = text.split(None, _COLUMNS)
        if len(cells) < _COLUMNS:
            raise InputError(
                f"{label}, line {line}: this row has {counted(len(cells), 'column')}, but needs "
                "family, person, father, mother, sex and phenotype; write 0 for what is unknown, "
                "and start a comment with #"
            )
        family, name, father, mother, sex, phenotype = map(decode, cells[:_COLUMNS])
        if sex.lower() in _SEX_HEADINGS:
            continue
        if name in _BLANKS:
            blank_ids[family, name] = line
        blank_parents.update((family, each) for each in (father, mother) if each in _BLANKS)
        if _key(sex) not in _SEXES:
            odd_sexes.append(f"{label}, line {line}: the sex {sex!r} is neither 1 nor 2")
        row = Row(
            line,
            family,
            name,
            None if father in _BLANKS else father,
            None if mother in _BLANKS else mother,
            _SEXES.get(_key(sex), UNKNOWN),
            _PHENOTYPES.get(_key(phenotype), phenotype),
        )
        yield row, b"".join(cells[_COLUMNS:])
    for (family, name), line in blank_ids.items():
        if name == "0" or (family, name) in blank_parents:
            raise InputError(
                f"{label}, line {line}: {name} stands for an unknown parent, so it cannot be a "
                "person's id; choose another"
            )
    if odd_sexes:
        others = f", as in {counted(len(odd_sexes) - 1, 'more row')}" if odd_sexes[1:] else ""
        warnings.warn(
            f"{odd_sexes[0]}, so it is taken as unknown{others}", BiowarpWarning, stacklevel=2
        )


def _key(cell: str) -> str:
    """R and pandas write 2.0 for 2."""
    whole, _, decimals = cell.lower().partition(".")
    return whole if whole and not decimals.strip("0") else cell.lower()
