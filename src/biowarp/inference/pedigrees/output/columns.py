"""Columns of text, put together without a step in Python for each of millions of rows."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Flags, Floats, Int64s
from biowarp.inference.pedigrees.genotypes import GenotypeTable

Texts = NDArray[np.object_]


def picked(texts: Iterable[object], places: Int64s | Flags) -> Texts:
    return np.fromiter(texts, object).take(places)


def spelled(values: Floats, spell: Callable[[float], str]) -> Texts:
    """Posteriors repeat, so each value is spelled once."""
    distinct, places = np.unique(values, return_inverse=True)
    return picked(map(spell, distinct.tolist()), places)


def joined(*columns: Texts) -> str:
    """Row by row."""
    return "".join(np.stack(columns, axis=1).ravel().tolist())


def leading_entries(table: GenotypeTable, by_row: Texts) -> Texts:
    """By entry: the row's text at its first entry, and nothing at the others."""
    column = np.full(len(table.probabilities), "", object)
    column[table.row_starts[:-1]] = by_row
    return column
