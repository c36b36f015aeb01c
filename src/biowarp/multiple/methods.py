"""Which method a family takes, and what that will cost. The hardware has no say in the choice."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.errors import InputError
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.library import MOST_RESIDUES
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree

MOST_ACCURATE_SEQUENCES = 300
MOST_ACCURATE_CELLS = 4_000_000_000
MOST_CELLS_OF_A_PAIR = 100_000_000
SHORTEST_ANCHORED = 3000

# The time of one thread, for the steps that a GPU can take over.
_SECONDS_PER_PAIR_CELL = 1e-8
_SECONDS_PER_RESIDUE_OF_LARGE = 5e-6


class Job(NamedTuple):
    family: Family
    tree: Tree | None = None
    """The user's guide tree."""
    fixed: Int32s | None = None
    """For adding: the columns of the first sequences' residues, which are already aligned."""


class Plan(NamedTuple):
    method: str  # "accurate", "large", "anchored" or "added"
    run: Callable[[Engine], Aligned]
    byte_count: int
    seconds: float
    """A rough guess at the work that a GPU could do, for choosing a device and an order."""


def plan_for(job: Job, settings: Settings, threads: int) -> Plan:
    """Each method is imported only when it is needed."""
    family, tree, fixed = job
    if len(family) == 1:
        return Plan("accurate", lambda _: lone_sequence(family), 16 * len(family.residues), 0)
    if fixed is not None:
        from biowarp.multiple.adding import method as adding

        run = partial(adding.add_sequences, family, fixed, settings)
        return Plan("added", run, adding.bytes_needed(family, fixed), 0)
    method = _automatic_method(family) if settings.method == "auto" else settings.method
    if method == "anchored":
        from biowarp.multiple.anchored import method as anchored

        run = partial(anchored.align_anchored, family, settings, tree=tree)
        return Plan(method, run, anchored.bytes_needed(family), 0)
    if method == "large":
        from biowarp.multiple.large import method as large

        run = partial(large.align_large, family, settings, tree=tree)
        seconds = len(family.residues) * _SECONDS_PER_RESIDUE_OF_LARGE
        return Plan(method, run, large.bytes_needed(family), seconds)
    from biowarp.multiple import accurate

    if len(family.residues) > MOST_RESIDUES:
        raise InputError(
            f"the accurate method takes at most {MOST_RESIDUES:,} residues, not "
            f"{len(family.residues):,}; leave the method to be chosen automatically"
        )
    run = partial(accurate.align_accurately, family, settings, tree=tree)
    seconds = family.pair_cells * _SECONDS_PER_PAIR_CELL
    return Plan(method, run, accurate.bytes_needed(family, settings, threads), seconds)


def _automatic_method(family: Family) -> str:
    second, longest = np.sort(family.lengths)[-2:].tolist()
    if (
        len(family) <= MOST_ACCURATE_SEQUENCES
        and family.pair_cells <= MOST_ACCURATE_CELLS
        and second * longest <= MOST_CELLS_OF_A_PAIR
    ):
        return "accurate"
    if np.median(family.lengths) >= SHORTEST_ANCHORED or second * longest > MOST_CELLS_OF_A_PAIR:
        from biowarp.multiple.anchored.method import is_similar

        if is_similar(family):
            return "anchored"
    return "large"
