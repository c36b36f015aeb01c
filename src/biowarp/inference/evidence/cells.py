"""From the cells of a table to states and likelihoods."""

import math
import warnings
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from biowarp.compute.arrays import Floats, Integers
from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.tables import number_in
from biowarp.inference.evidence.batch import Batch, state_type
from biowarp.inference.evidence.headings import roles_in
from biowarp.inference.evidence.spelling import Names, text_of
from biowarp.inference.evidence.table import Column, Table
from biowarp.inference.model import Model
from biowarp.inference.names import unknown_state
from biowarp.inference.questions import UNOBSERVED
from biowarp.wording import listed

_MISSING_MARKS = frozenset(["na", "n/a", "#n/a", "nan", "?"])


def batch_of(table: Table, model: Model, labels: Collection[str]) -> Batch:
    roles, cells = roles_in(table, model, labels), _Cells(table, model)
    batch = Batch(
        table.count,
        {variable: cells.states(variable, column) for variable, column in roles.states.items()},
        {variable: cells.likelihoods(variable, of) for variable, of in roles.likelihoods.items()},
        {name: _labels(column) for name, column in roles.labels.items()},
        table.index,
        table.where,
    )
    if cells.marks:
        warnings.warn(
            f"{table.header_place}: cells that hold {listed(sorted(map(repr, cells.marks)))} count "
            "as unobserved, since no state has that name",
            BiowarpWarning,
            stacklevel=2,
        )
    return batch


def _labels(column: Column) -> list[Any]:
    values = [value.strip() if isinstance(value, str) else value for value in column.values]
    return [values[code] for code in column.codes.tolist()]


class _Cells:
    def __init__(self, table: Table, model: Model) -> None:
        self._table = table
        self._model = model
        self.marks: set[str] = set()
        """The texts that were taken for empty cells."""

    def states(self, variable: int, column: Column) -> Integers:
        name = self._model.variables[variable]
        states = self._model.states[name]
        names, meanings = Names(states), []
        for code, value in enumerate(column.values):
            state = names.exact.get(value) if isinstance(value, str) else None
            if state is None and (text := text_of(value)):
                state = names.find(text)
                if state is None and not self._is_mark(text):
                    hint = "; leave an unobserved cell empty" * (text.lower() in _MISSING_MARKS)
                    self._refuse(column, code, unknown_state(text, name, states) + hint)
            meanings.append(UNOBSERVED if state is None else state)
        return np.array(meanings, state_type(len(states))).take(column.codes)

    def likelihoods(self, variable: int, columns: dict[int, Column]) -> Floats:
        name = self._model.variables[variable]
        states = self._model.states[name]
        if lacking := [f"{name}={state}" for at, state in enumerate(states) if at not in columns]:
            raise InputError(
                f"{self._table.header_place}: soft evidence needs a column for every state; add "
                f"{listed(lacking)}"
            )
        rows = np.stack([self._numbers(columns[at]) for at in range(len(states))], axis=1)
        blank = np.isnan(rows)
        for case in np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1)).tolist():
            raise InputError(
                f"{self._table.where(case)}: {name!r} has likelihoods for only some of its states; "
                "fill in all of them, or none"
            )
        rows[blank] = 1
        return rows

    def _numbers(self, column: Column) -> Floats:
        numbers = np.full(len(column.values), np.nan)
        for code, text in enumerate(map(text_of, column.values)):
            if not text or text.lower() in _MISSING_MARKS:
                continue
            try:
                numbers[code] = number = number_in(text, column.heading)
                if not 0 <= number < math.inf:
                    raise InputError(f"{column.heading} must be finite and 0 or more, not {text}")
            except InputError as error:
                self._refuse(column, code, str(error))
        return numbers.take(column.codes)

    def _is_mark(self, text: str) -> bool:
        """R writes NA for a missing value, but some models have a state of that name."""
        if text.lower() not in _MISSING_MARKS or text.lower() in self._all_states:
            return False
        self.marks.add(text)
        return True

    @cached_property
    def _all_states(self) -> set[str]:
        return {state.lower() for states in self._model.states.values() for state in states}

    def _refuse(self, column: Column, code: int, problem: str) -> None:
        """Unless no case has that value, as with a category that is not used."""
        if (case := column.first_case_with(code)) is not None:
            raise InputError(f"{self._table.where(case)}: {problem}") from None
