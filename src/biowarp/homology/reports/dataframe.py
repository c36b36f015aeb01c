"""Hits as a pandas table."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from biowarp.errors import OptionError
from biowarp.files.dataframes import require_pandas
from biowarp.homology.hits import Hit
from biowarp.homology.reports.columns import choose_columns

if TYPE_CHECKING:
    from pandas import DataFrame


def tabulate(hits: Sequence[Hit], names: str | Iterable[str], *, aligned: bool) -> "DataFrame":
    pandas = require_pandas()
    columns = choose_columns(names)
    if not aligned and (missing := [column.name for column in columns if column.needs_alignment]):
        raise OptionError(f"these columns need a search with alignments=True: {' '.join(missing)}")
    if of_query := [column.name for column in columns if column.of_query]:
        raise OptionError(f"a hit has no {of_query[0]}; the queries' titles are in Hits.by_query")
    return pandas.DataFrame(
        {
            column.name: pandas.Series(list(map(column.value, hits)), dtype=column.kind)
            for column in columns
        }
    )
