"""All reports as one JSON object, with a line for each row."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from biowarp.inference.output.numbers import number
from biowarp.inference.pedigrees.analysis import Outline
from biowarp.inference.pedigrees.genotypes import GenotypeTable
from biowarp.inference.pedigrees.output.assumptions import allele_frequencies
from biowarp.inference.pedigrees.output.columns import joined, leading_entries, picked, spelled
from biowarp.inference.pedigrees.records import Inconsistency
from biowarp.inference.pedigrees.risks import Risks
from biowarp.inference.pedigrees.scan import Findings

_NEXT_ROW = ",\n  "
_encode = json.JSONEncoder(ensure_ascii=False).encode


def json_object(
    outline: Outline, findings: Iterable[Findings], risks: Callable[[], Risks]
) -> Iterator[str]:
    assumptions = {
        "markers": "unlinked",
        "allele_frequencies": allele_frequencies(outline),
        "error_rate": outline.settings.error_rate,
        "mutation_rate": outline.settings.mutation_rate,
    }
    yield '{"assumptions": ' + _encode(assumptions)
    inconsistencies: list[Inconsistency] = []

    def tables() -> Iterator[GenotypeTable]:
        for found in findings:
            inconsistencies.extend(found.inconsistencies)
            yield found.genotypes

    if "genotypes" in outline.reports:
        yield from _list("genotypes", map(_genotypes, tables()))
    else:
        inconsistencies += (row for found in findings for row in found.inconsistencies)
    if "inconsistencies" in outline.reports:
        yield from _list("inconsistencies", map(_record, inconsistencies))
    if "risks" in outline.reports:
        assessed = risks()
        yield from _list("risks", map(_record, assessed.rows))
        yield from _list("impossible_families", map(_record, assessed.impossible))
    yield "}\n"


def _list(name: str, parts: Iterable[str]) -> Iterator[str]:
    """Every row in the parts starts with a comma, which the first must lose."""
    yield f',\n "{name}": ['
    for index, part in enumerate(filter(None, parts)):
        yield part if index else part[1:]
    yield "]"


def _record(row: NamedTuple) -> str:
    cells = {
        name: float(number(value)) if isinstance(value, float) else value
        for name, value in row._asdict().items()
    }
    return _NEXT_ROW + _encode(cells)


def _genotypes(table: GenotypeTable) -> str:
    markers = (
        f'{_NEXT_ROW}{{"marker": {_encode(name)}, "chromosome": {_encode(chromosome)}, '
        f'"position": {"null" if position is None else position}, '
        for name, chromosome, position in table.markers
    )
    persons = (
        f'"family": {_encode(family)}, "person": {_encode(name)}, "inconsistent": '
        for family, name in zip(table.people.families, table.people.names, strict=True)
    )
    flags = (f'{flag}, "posteriors": {{' for flag in ("false", "true"))
    heads = picked(markers, table.marker_of_row) + picked(persons, table.person_of_row)
    return joined(
        leading_entries(table, heads + picked(flags, table.inconsistent)),
        picked((_encode(label) + ": " for label in table.labels), table.label_of_entry),
        spelled(table.probabilities, number),
        picked([", ", "}}"], table.ends_row),
    )
