"""One report as a pandas table."""

from typing import Any

import numpy as np

from biowarp.files.dataframes import require_pandas
from biowarp.inference.pedigrees.genotypes import GenotypeTable
from biowarp.inference.pedigrees.output.columns import picked
from biowarp.inference.pedigrees.output.delimited import HEADINGS
from biowarp.inference.pedigrees.risks import Risks
from biowarp.inference.pedigrees.scan import Findings


def tabulate(report: str, findings: list[Findings], risks: Risks) -> Any:
    pandas, headings = require_pandas(), HEADINGS[report]
    if report == "risks":
        return pandas.DataFrame(risks.rows, columns=headings)
    if report == "inconsistencies":
        rows = [row for found in findings for row in found.inconsistencies]
        return pandas.DataFrame(rows, columns=headings)
    blocks = [_genotype_columns(found.genotypes) for found in findings]
    columns = dict(zip(headings, map(np.concatenate, zip(*blocks, strict=True)), strict=False))
    return pandas.DataFrame(columns, columns=headings).infer_objects()


def _genotype_columns(table: GenotypeTable) -> list[Any]:
    rows = table.row_of_entry
    markers, persons = table.marker_of_row[rows], table.person_of_row[rows]
    return [
        picked((marker.name for marker in table.markers), markers),
        picked((marker.chromosome for marker in table.markers), markers),
        picked((marker.position for marker in table.markers), markers),
        picked(table.people.families, persons),
        picked(table.people.names, persons),
        table.inconsistent[rows],
        picked(table.labels, table.label_of_entry),
        table.probabilities,
    ]
