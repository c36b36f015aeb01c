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
from biowarp.multiple.settings import Method, Settings
from biowarp.multiple.tree import Tree

MOST_ACCURATE_SEQUENCES = 300
MOST_ACCURATE_CELLS = 4_000_000_000
MOST_CELLS_OF_A_PAIR = 100_000_000
SHORTEST_ANCHORED = 3000

# The time of one thread, for the steps that a GPU can take over.
_SECONDS_PER_PAIR_CELL = 1.5e-8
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
    bytes_for: Callable[[int], int]
    """The host memory that it needs with so many threads."""
    seconds: float
    """A rough guess at the work that a GPU could do, for choosing a device and an order."""
    gpu_bytes: int = 0


def plan_for(job: Job, settings: Settings) -> Plan:
    """Each method is imported only when it is needed."""
    family, tree, fixed = job
    residues = len(family.residues)
    if len(family) == 1:
        return Plan("accurate", lambda _: lone_sequence(family), lambda _: 16 * residues, 0)
    if fixed is not None:
        from biowarp.multiple.adding import method as adding

        run = partial(adding.add_sequences, family, fixed, settings)
        byte_count = adding.bytes_needed(family, fixed)
        return Plan("added", run, lambda _: byte_count, 0)
    method = _automatic_method(family) if settings.method == "auto" else settings.method
    if method == "anchored":
        from biowarp.multiple.anchored import method as anchored

        run = partial(anchored.align_anchored, family, settings, tree=tree)
        return Plan(method, run, lambda _: anchored.bytes_needed(family), 0)
    if method == "large":
        from biowarp.multiple.large import method as large

        run = partial(large.align_large, family, settings, tree=tree)
        seconds = residues * _SECONDS_PER_RESIDUE_OF_LARGE
        bytes_for = partial(large.bytes_needed, family, settings)
        return Plan(method, run, bytes_for, seconds, large.gpu_bytes_needed(family, settings))
    from biowarp.multiple import accurate
    from biowarp.multiple.annealing.layout import MOST_SEQUENCES

    limits = (len(family), MOST_SEQUENCES, "sequences"), (residues, MOST_RESIDUES, "residues")
    for count, most, what in limits:
        if count > most:
            raise InputError(
                f"the accurate method takes at most {most:,} {what}, not {count:,}; leave the "
                "method to be chosen automatically"
            )
    run = partial(accurate.align_accurately, family, settings, tree=tree)
    seconds = family.pair_cells * _SECONDS_PER_PAIR_CELL
    bytes_for = partial(accurate.bytes_needed, family, settings)
    return Plan(method, run, bytes_for, seconds, accurate.gpu_bytes_needed(family, settings))


def guessed_seconds(count: int, residues: int, method: Method) -> float:
    """`Plan.seconds` for sequences of one length, taking long ones to be similar."""
    if count < 2 or method == "anchored":
        return 0
    length = residues // count
    cells = residues * (residues - length) // 2
    if method == "accurate" or (method == "auto" and _suits_accurate(count, cells, length**2)):
        return cells * _SECONDS_PER_PAIR_CELL
    if method == "auto" and length >= SHORTEST_ANCHORED:
        return 0
    return residues * _SECONDS_PER_RESIDUE_OF_LARGE


def _suits_accurate(count: int, cells: int, cells_of_a_pair: int) -> bool:
    return (
        count <= MOST_ACCURATE_SEQUENCES
        and cells <= MOST_ACCURATE_CELLS
        and cells_of_a_pair <= MOST_CELLS_OF_A_PAIR
    )


def _automatic_method(family: Family) -> str:
    second, longest = np.sort(family.lengths)[-2:].tolist()
    if _suits_accurate(len(family), family.pair_cells, second * longest):
        return "accurate"
    if np.median(family.lengths) >= SHORTEST_ANCHORED or second * longest > MOST_CELLS_OF_A_PAIR:
        from biowarp.multiple.anchored.method import is_similar

        if is_similar(family):
            return "anchored"
    return "large"
