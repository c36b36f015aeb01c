"""Allele frequencies from PLINK's .frq and .afreq, from a plain table, or from a dict."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real

from biowarp.errors import InputError
from biowarp.files.encoding import decode
from biowarp.files.input import FilePath, label_of, open_input
from biowarp.files.tables import read_table
from biowarp.inference.pedigrees.readers.lines import Lines, numbered_lines

FrequencyTable = Mapping[str, Mapping[str, float]]
"""By marker and allele. Alleles that are not listed share what is left of 1."""

ROUNDING = 0.005
"""How far from 1 a marker's frequencies may sum, as they are printed with few digits."""

_Entry = tuple[str, str, str, float]
"""Its place, for messages, then the marker, the allele and the frequency."""

_COLUMNS = {
    "marker": ("snp", "id", "rsid", "locus", "variant", "name"),
    "allele": ("a1", "alt"),
    "frequency": ("freq", "af", "maf"),
}
_PLINK_COLUMNS = (("SNP", "A2", "A1", "MAF"), ("ID", "REF", "ALT", "ALT_FREQS"))
"""The marker, the allele that has the rest, the other alleles, and their frequencies."""
_UNKNOWN = ("NA", "nan", "0", ".")


def frequency_table(source: FilePath | FrequencyTable) -> FrequencyTable:
    if isinstance(source, Mapping):
        return _checked(_from_mapping(source))
    label = label_of(source)
    with open_input(source) as blocks:
        lines = ((number, line) for number, line in numbered_lines(blocks) if line.strip())
        first = next(lines, (0, b""))[1]
        headings = decode(first).upper().lstrip("#").split()
        for columns in _PLINK_COLUMNS:
            if set(columns) <= set(headings):
                return _checked(_from_plink(lines, headings, columns, label))
        if (
            len(headings) == len(_COLUMNS)
            and all(map(str.isalnum, headings))
            and b"\t" not in first
        ):
            places = [_place(column, headings) for column in _COLUMNS]
            if None not in places:
                return _checked(_from_spaced(lines, [place or 0 for place in places], label))
    rows = read_table(source, _COLUMNS, required=list(_COLUMNS))
    return _checked((r.where, r["marker"], r["allele"], r.number("frequency")) for r in rows)


def _place(column: str, headings: list[str]) -> int | None:
    names = column, *_COLUMNS[column]
    return next((at for at, heading in enumerate(headings) if heading.lower() in names), None)


def _from_mapping(source: FrequencyTable) -> Iterator[_Entry]:
    for marker, given in source.items():
        if not isinstance(given, Mapping) or not all(isinstance(f, Real) for f in given.values()):
            raise InputError(
                f"the frequencies of {marker} must be a dict such as {{'A': 0.2}}, not {given!r}"
            )
        for allele, frequency in given.items():
            yield "frequencies", str(marker), str(allele), float(frequency)


def _from_spaced(lines: Lines, places: list[int], label: str) -> Iterator[_Entry]:
    for where, cells in _cells(lines, len(places), label):
        marker, allele, frequency = (cells[place] for place in places)
        yield where, marker, allele, _number(frequency, where)


def _from_plink(
    lines: Lines, headings: list[str], columns: tuple[str, ...], label: str
) -> Iterator[_Entry]:
    places = [headings.index(column) for column in columns]
    for where, cells in _cells(lines, len(headings), label):
        marker, common, others, texts = (cells[place] for place in places)
        if marker == "." or texts.startswith(("NA", "nan")):
            continue
        alleles, frequencies = others.split(","), [_number(t, where) for t in texts.split(",")]
        if len(alleles) != len(frequencies):
            raise InputError(f"{where}: {texts!r} is not one frequency for each of {others}")
        rest = common, max(1 - sum(frequencies), 0)
        for allele, frequency in itertools.chain(zip(alleles, frequencies, strict=True), [rest]):
            if allele not in _UNKNOWN:
                yield where, marker, allele, frequency


def _cells(lines: Lines, count: int, label: str) -> Iterator[tuple[str, list[str]]]:
    for number, line in lines:
        where, cells = f"{label}, line {number}", decode(line).split()
        if len(cells) != count:
            raise InputError(f"{where}: this row has {len(cells)} columns, and the header {count}")
        yield where, cells


def _number(text: str, where: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{where}: a frequency must be a number, not {text!r}") from None


def _checked(entries: Iterable[_Entry]) -> FrequencyTable:
    table: dict[str, dict[str, float]] = {}
    for where, marker, allele, frequency in entries:
        if not (marker and allele):
            raise InputError(f"{where}: the marker or the allele is blank; fill in every row")
        if not 0 <= frequency <= 1:
            raise InputError(
                f"{where}: the frequency of {allele} at {marker} must be from 0 to 1, not "
                f"{frequency:g}"
            )
        given = table.setdefault(marker, {})
        if given.setdefault(allele, frequency) != frequency:
            raise InputError(f"{where}: {allele} at {marker} already has another frequency")
        if (total := sum(given.values())) > 1 + 4 * ROUNDING:
            raise InputError(f"{where}: the frequencies at {marker} sum to {total:g}, above 1")
    return table
