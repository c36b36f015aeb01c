"""PLINK's lists of markers: .map and .bim."""

from collections.abc import Iterator

from biowarp.errors import InputError
from biowarp.files.encoding import decode
from biowarp.files.input import FilePath, label_of, open_input
from biowarp.inference.pedigrees.markers import OTHER_ALLELE, Marker, at_least_two
from biowarp.inference.pedigrees.readers.lines import table_rows
from biowarp.wording import counted

_HEADINGS = ("chr", "chrom", "chromosome")
_UNKNOWN_ALLELES = ("0", ".")


def read_map(path: FilePath) -> list[Marker]:
    return [marker for marker, _ in _rows(path, 0)]


def read_bim(path: FilePath) -> Iterator[tuple[Marker, tuple[str, ...]]]:
    """With the alleles A2 and A1, in that order, as A2 is the reference or the common one."""
    for marker, (first, second) in _rows(path, 2):
        if first in _UNKNOWN_ALLELES and second in _UNKNOWN_ALLELES:
            yield marker, at_least_two(())
        elif first in _UNKNOWN_ALLELES or first == second:
            yield marker, (second, OTHER_ALLELE)
        else:
            yield marker, (OTHER_ALLELE if second in _UNKNOWN_ALLELES else second, first)


def count_bim(path: FilePath) -> int:
    with open_input(path) as blocks:
        rows = table_rows(blocks, label_of(path), 5)
        first = next(rows, None)
        return sum(1 for _ in rows) + bool(first and not _is_header(decode(first[1]).split()))


def marker_of(name: str, chromosome: str, position: str, label: str, line: int) -> Marker:
    try:
        place = int(position)
    except ValueError:
        place = _spelled_otherwise(position, f"{label}, line {line}")
    return Marker(f"{chromosome}:{place}" if name == "." else name, chromosome, place)


def _spelled_otherwise(position: str, where: str) -> int:
    """R writes 100000 as 1e+05."""
    try:
        if (number := float(position)).is_integer():
            return int(number)
    except ValueError:
        pass
    raise InputError(f"{where}: the position must be a whole number, not {position!r}")


def _rows(path: FilePath, alleles: int) -> Iterator[tuple[Marker, list[str]]]:
    """The column of genetic distance may be left out, but then in all rows."""
    label = label_of(path)
    allowed = [3 + alleles, 4 + alleles]
    with open_input(path) as blocks:
        for index, (line, text) in enumerate(table_rows(blocks, label, allowed[0])):
            cells = decode(text).split()
            if index == 0 and _is_header(cells):
                continue
            if len(cells) not in allowed:
                raise InputError(
                    f"{label}, line {line}: this row has {counted(len(cells), 'column')}, not "
                    f"{allowed[-1]}; each needs a chromosome, a name, centimorgans"
                    + (", a position and two alleles" if alleles else " and a position")
                )
            allowed, end = [len(cells)], len(cells) - alleles
            yield marker_of(cells[1], cells[0], cells[end - 1], label, line), cells[end:]


def _is_header(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lower() in _HEADINGS
