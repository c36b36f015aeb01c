"""One propagation's task, and the part of the network that it involves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from biowarp.compute.arrays import Bytes, Flags, Int32s, Int64s
from biowarp.inference.layout import KEPT, MAXIMISED, SUMMED
from biowarp.inference.planning.graph import Graph, graph_of
from biowarp.inference.planning.pruning import Domains, Leaves, Tables, prune


@dataclass(frozen=True, eq=False)
class Goal:
    kind: Literal["marginals", "joint", "best"]
    variables: Int64s
    """None at all makes "marginals" the probability of the evidence alone."""
    stages: Bytes
    columns: Int64s
    """For marginals: where each variable's states start in the result, or -1."""
    width: int
    """Of the result."""

    @classmethod
    def of(
        cls, kind: Literal["marginals", "joint", "best"], variables: Int64s, sizes: Int32s
    ) -> "Goal":
        stages, columns = np.full(len(sizes), SUMMED, np.uint8), np.full(len(sizes), -1)
        if kind == "marginals":
            columns[variables] = np.cumsum(sizes[variables]) - sizes[variables]
            return cls(kind, variables, stages, columns, int(sizes[variables].sum()))
        stages[variables] = KEPT if kind == "joint" else MAXIMISED
        width = int(sizes[variables].prod(dtype=object)) if kind == "joint" else 0
        return cls(kind, variables, stages, columns, width)


@dataclass(frozen=True, eq=False)
class Pattern:
    """What the cases that share a tree have in common. All is by variable."""

    known: Int32s
    """The state that every case has, or UNOBSERVED."""
    pinned: Flags
    """Observed in every case, in whatever state."""
    sometimes: Flags
    """Observed in some."""
    likelihood_starts: Int64s
    """Where its soft evidence starts in a case's row, or -1."""
    many: bool
    """Whether several cases will run."""


@dataclass(frozen=True, eq=False)
class Problem:
    goal: Goal
    tables: Tables
    pattern: Pattern
    domains: Domains
    leaves: Leaves
    graph: Graph


def problem_of(tables: Tables, is_bayesian: bool, goal: Goal, pattern: Pattern) -> Problem | None:
    """None if the known states are plainly impossible."""
    weighted = pattern.likelihood_starts >= 0
    needed = (pattern.known >= 0) | pattern.pinned | pattern.sometimes | weighted
    needed[goal.variables] = True
    left = prune(
        tables, is_bayesian, goal.stages, needed, pattern.known, pattern.sometimes, weighted
    )
    if left is None:
        return None
    domains, leaves = left
    graph = graph_of(leaves, domains.counts, goal.stages, pattern.pinned, many=pattern.many)
    return Problem(goal, tables, pattern, domains, leaves, graph)
