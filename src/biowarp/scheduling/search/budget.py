"""Evaluations and time, and their parts that the stages of a search may use."""

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from biowarp.compute.arrays import Floats

if TYPE_CHECKING:
    from biowarp.compute.mpi import World


class Allowance:
    """Either limit may be infinite. All ranks must call `seconds` and `part` together."""

    def __init__(
        self,
        evaluations: float,
        seconds: float,
        world: "World | None",
        whole: "Allowance | None" = None,
    ) -> None:
        self.evaluations = evaluations
        """That are left."""
        self.spent = 0
        self.cut_short = False
        """Whether its time, or that of a part, was found to have run out."""
        self.world, self._whole, self._given_seconds = world, whole, seconds
        self._until = time.monotonic() + seconds

    def part(self, evaluations: float, share_of_time: float) -> "Allowance":
        """Of what is left. What the part spends, the whole spends too."""
        seconds = self.seconds() * share_of_time
        return Allowance(min(evaluations, self.evaluations), seconds, self.world, self)

    def spend(self, evaluations: int) -> None:
        self.evaluations -= evaluations
        self.spent += evaluations
        if self._whole:
            self._whole.spend(evaluations)

    def seconds(self) -> float:
        """That are left. It is the same on all ranks, so that they decide alike."""
        if self._until == math.inf:
            return math.inf
        seconds = float(self.of_all_ranks(self._until - time.monotonic()).min())
        if seconds <= 0:
            self._cut_short()
        return seconds

    def _cut_short(self) -> None:
        self.cut_short = True
        if self._whole:
            self._whole._cut_short()

    def of_all_ranks(self, number: float) -> Floats:
        own = np.array([number], np.float64)
        return self.world.concatenated(own) if self.world else own

    def share_done(self) -> float:
        by_time = 1 - (self._until - time.monotonic()) / self._given_seconds
        by_count = self.spent / (self.spent + self.evaluations)
        return min(max(by_count, by_time if self._until < math.inf else 0.0), 1.0)
