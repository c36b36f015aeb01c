"""Checked cases, kept compactly until their block's turn comes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from biowarp.compute.arrays import Floats, Integers
from biowarp.inference.network import Network
from biowarp.inference.questions import UNOBSERVED, Cases


def numbered(case: int) -> str:
    return f"case {case + 1:,}"


def state_type(states: int) -> np.dtype[Any]:
    """The smallest that holds so many states, and UNOBSERVED."""
    return np.min_scalar_type(-states)


@dataclass(frozen=True, eq=False)
class Batch:
    count: int
    states: Mapping[int, Integers] = field(default_factory=dict)
    """For some variables, each case's state or UNOBSERVED."""
    likelihoods: Mapping[int, Floats] = field(default_factory=dict)
    """For some variables, by case and state."""
    labels: Mapping[str, list[Any]] = field(default_factory=dict)
    """Columns that only pass through to the output."""
    index: Any = None
    """That of the DataFrame which held the cases."""
    where: Callable[[int], str] = numbered
    """What messages call a case."""
    files: tuple[Path, ...] = ()
    """Those that it was read from, which no output may replace."""

    def alone(self, case: int) -> "Batch":
        chosen = slice(case, case + 1)
        return replace(
            self,
            count=1,
            states={variable: states[chosen] for variable, states in self.states.items()},
            likelihoods={variable: rows[chosen] for variable, rows in self.likelihoods.items()},
            labels={name: column[chosen] for name, column in self.labels.items()},
            index=None if self.index is None else self.index[chosen],
        )

    def block(self, network: Network, cases: range) -> Cases:
        chosen = slice(cases.start, cases.stop)
        # Transposing is quickest while the items are small.
        small = state_type(int(network.sizes.max(initial=1)))
        by_variable = np.full((len(network.sizes), len(cases)), UNOBSERVED, small)
        for variable, states in self.states.items():
            by_variable[variable] = states[chosen]
        likelihoods = {
            variable: np.array(rows[chosen], order="C")
            for variable, rows in self.likelihoods.items()
        }
        return Cases(by_variable.T.astype(np.int32, order="C"), likelihoods)
