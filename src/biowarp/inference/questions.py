"""What the engine is asked and what it answers, in numbers alone.

Nothing here loads NumPy, since --help reads the choices.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from biowarp.compute.arrays import Floats, Int32s, Int64s

Task = Literal["marginals", "joint", "evidence", "mpe", "map"]
Precision = Literal["float64", "float32"]
Trees = Literal["auto", "shared", "per-case"]

TASKS: tuple[Task, ...] = get_args(Task)
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
TREES: tuple[Trees, ...] = get_args(Trees)

UNOBSERVED = -1


@dataclass(frozen=True)
class Question:
    task: Task
    variables: tuple[int, ...] = ()
    """Distinct, and observed or not. "evidence" has none. "mpe" maximises over all variables and
    reports these; "map" maximises over these and sums over the others."""


@dataclass(frozen=True, eq=False)
class Cases:
    states: Int32s
    """By case and variable: the observed state, or UNOBSERVED."""
    likelihoods: Mapping[int, Floats] = field(default_factory=dict)
    """Soft evidence on some variables, by case and state: finite, not negative, and all 1 in a
    case that has none. It multiplies the probability of the evidence as it stands."""

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, chosen: slice | Int64s) -> Cases:
        soft = {variable: rows[chosen] for variable, rows in self.likelihoods.items()}
        return Cases(self.states[chosen], soft)


@dataclass(frozen=True)
class Plan:
    """What answering would take."""

    device: str
    """As messages name it."""
    trees: Literal["shared", "per-case"]
    """With a tree for each case, the sizes below are means or maxima over a sample of them."""
    cases: int
    entries: float
    """In all the cliques of one case's tree."""
    largest_clique: float
    messages: int
    slices: int
    """How many parts conditioning cuts each case into; 1 if the tree fits."""
    memory: int
    """Bytes of tables on the device."""
    seconds: float
    """An estimate."""
    search: str
    """What found the order."""


@dataclass(frozen=True, eq=False)
class Answers:
    """A row for each case. The arrays that a task does not fill have no columns."""

    log10_evidence: Floats
    """Minus infinity if the case is impossible. For a Markov network, the partition function."""
    probabilities: Floats
    """The variables' marginals end to end, or their joint table with the last variable changing
    fastest. NaN in an impossible case."""
    states: Int32s
    """The variables' best states; UNOBSERVED in an impossible case."""
    log10_best: Floats
    """Of the best states together with the evidence; NaN unless the task maximises."""
    plan: Plan
