"""Cases from a pandas DataFrame, without a step of Python for each cell."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import kernel
from biowarp.errors import BiowarpWarning
from biowarp.inference.evidence.spelling import text_of
from biowarp.inference.evidence.table import Column, Table, not_one_value
from biowarp.inference.model import Model
from biowarp.wording import listed

_MOST_CODES = 256
_SLOT_BITS = 10
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_READ_AS_MISSING = frozenset(
    ["None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "#N/A", "#NA"]
)


def table_of_frame(frame: Any, model: Model) -> Table:
    columns = [_column(str(heading), series) for heading, series in frame.items()]
    _warn_of_lost_states(columns, model)
    index = frame.index
    return Table(columns, len(frame), where=lambda case: f"row {index[case]}", index=index)


def _column(heading: str, series: Any) -> Column:
    array, dtype = series.array, series.dtype
    if hasattr(array, "categories"):
        return Column(heading, [None, *array.categories.to_numpy()], array.codes + np.int32(1))
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "Ofiu" and dtype.itemsize == 8
    has_words = is_plain or getattr(dtype, "storage", None) == "python"
    if has_words and (found := distinct_cells(np.asarray(array))):
        return Column(heading, *found)
    try:
        places, values = array.factorize()
    except TypeError:
        raise not_one_value(heading) from None
    return Column(heading, [None, *values], places + 1)


def distinct_cells(cells: NDArray[Any]) -> tuple[list[Any], Bytes] | None:
    """The values among cells of 8 bytes, and each cell's place among them. None if they are many.

    The bytes of an array of objects are their addresses. pandas keeps one object for equal texts
    where it can, and addresses compare several times faster than texts do.
    """
    words = np.frombuffer(cells.tobytes(), np.int64)
    codes, firsts = np.empty(len(words), np.uint8), np.empty(_MOST_CODES, np.int64)
    distinct = _number_words(words, codes, firsts, np.empty(1 << _SLOT_BITS, np.int64))
    return (cells[firsts[:distinct]].tolist(), codes) if distinct >= 0 else None


@kernel
def _number_words(words: Int64s, codes: Bytes, firsts: Int64s, slots: Int64s) -> int:
    """How many distinct words there are, or -1 if they are too many for `firsts`."""
    for slot in range(len(slots)):
        slots[slot] = -1
    distinct = 0
    for at in range(len(words)):
        slot = int(np.int64(np.uint64(words[at]) * _GOLDEN >> np.uint64(64 - _SLOT_BITS)))
        while slots[slot] >= 0 and words[firsts[slots[slot]]] != words[at]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if distinct == len(firsts):
                return -1
            slots[slot], firsts[distinct] = distinct, at
            distinct += 1
        codes[at] = slots[slot]
    return distinct


def _warn_of_lost_states(columns: list[Column], model: Model) -> None:
    """A column that still has such a state, or has empty texts, was read with care."""
    doubtful = []
    for column in columns:
        if at_risk := _READ_AS_MISSING.intersection(model.states.get(column.heading, ())):
            texts = {value for value in column.values if isinstance(value, str)}
            if texts.isdisjoint({"", *at_risk}) and _has_missing(column):
                doubtful.append(f"{column.heading}={min(at_risk)}")
    if doubtful:
        warnings.warn(
            f"missing cells count as unobserved, but pandas.read_csv also reads these states as "
            f"missing: {listed(doubtful)}; if the table came from it, read it with "
            'keep_default_na=False, or else fill its blanks with ""',
            BiowarpWarning,
            stacklevel=2,
        )


def _has_missing(column: Column) -> bool:
    return any(
        not text_of(value) and column.first_case_with(code) is not None
        for code, value in enumerate(column.values)
    )
