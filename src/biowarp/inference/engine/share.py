"""A rank's cases, as propagations take them."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of, plain
from biowarp.inference.engine.arithmetic import Inputs, scaled
from biowarp.inference.questions import Cases

if TYPE_CHECKING:
    from biowarp.compute.mpi import World


@dataclasses.dataclass(frozen=True)
class Share:
    cases: Cases
    inputs: Inputs
    likelihood_starts: Int64s
    exponents: Int64s
    """By case: the power of two that scaling took from the probability of its evidence."""
    world: "World | None"
    """If the ranks share the slices of each case."""

    def part(self, chosen: Int64s) -> "Share":
        cases, inputs = self.cases[chosen], self.inputs.of(chosen)
        return Share(cases, inputs, self.likelihood_starts, self.exponents[chosen], self.world)


def share_of(
    cases: Cases, sizes: Int32s, values: Floats, exponent: int, world: "World | None"
) -> Share:
    """Ranks share out the cases if there are enough. `values` were divided by 2 ** `exponent`."""
    if world and len(cases) >= world.size:
        first, last = (len(cases) * (world.rank + each) // world.size for each in (0, 1))
        cases, world = cases[first:last], None
    starts, soft = np.full(len(sizes), -1), sorted(cases.likelihoods)
    offsets = offsets_of(sizes[soft])
    starts[soft] = offsets[:-1]
    likelihoods, exponents = scaled(likelihood_rows(cases), offsets)
    inputs = Inputs(values, plain(cases.states.astype(np.int32, copy=False)), likelihoods)
    return Share(cases, inputs, starts, exponents.sum(axis=1) + exponent, world)


def likelihood_rows(cases: Cases) -> Floats:
    columns = (cases.likelihoods[variable] for variable in sorted(cases.likelihoods))
    return np.ascontiguousarray(np.concatenate([np.empty((len(cases), 0)), *columns], axis=1))
