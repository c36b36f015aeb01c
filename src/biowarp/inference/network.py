"""A model as the engine sees it: numbered variables and tables, laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of


@dataclass(frozen=True, eq=False)
class Network:
    """Its makers have checked it: entries are finite and not negative, no scope repeats a variable.

    In a Bayesian network, table i is that of variable i, which ends its scope. Its rows sum to 1 to
    the last digits, so that pruning changes no answer.
    """

    sizes: Int32s
    """The number of states of each variable."""
    scopes: Int32s
    scope_starts: Int64s
    values: Floats
    """In each table the last variable of the scope changes fastest."""
    value_starts: Int64s
    is_bayesian: bool

    @classmethod
    def of(
        cls,
        sizes: Sequence[int],
        tables: Sequence[tuple[Sequence[int], Floats]],
        *,
        is_bayesian: bool,
    ) -> Self:
        """Each table comes with its scope."""
        return cls(
            np.array(sizes, np.int32),
            np.array([variable for scope, _ in tables for variable in scope], np.int32),
            offsets_of(np.array([len(scope) for scope, _ in tables], np.int64)),
            np.concatenate([np.empty(0), *(np.ravel(values) for _, values in tables)]),
            offsets_of(np.array([np.size(values) for _, values in tables], np.int64)),
            is_bayesian,
        )

    @property
    def table_count(self) -> int:
        return len(self.scope_starts) - 1

    @cached_property
    def state_starts(self) -> Int64s:
        """Where each variable's states start, among those of all variables."""
        return offsets_of(self.sizes)
