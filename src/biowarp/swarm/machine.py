"""What a device does for a search, and the choice of one."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from biowarp.compute import devices
from biowarp.compute.arrays import Floats
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import OptionError
from biowarp.swarm.ponds import Arrays, Shapes


class Trials(NamedTuple):
    """Arrays of NumPy or CuPy."""

    points: Any  # [trial, variable]
    problems: Any  # [trial]

    def in_parts(self, count: int) -> Iterator["Trials"]:
        return map(Trials, *(np.array_split(each, count) for each in self))


class Machine(Protocol):
    def describe(self) -> str: ...

    def propose(self) -> Trials:
        """The next step's points, on the host. There are none when the round is over."""

    def learn(self, values: Floats) -> None:
        """From the values of those points."""

    def review(self) -> None:
        """End a round, and begin the next."""

    def fetch(self, name: str) -> NDArray[Any]:
        """A copy of one of the arrays of `Ponds`."""


def step_through_round(machine: Machine, evaluate: Callable[[Trials], Floats]) -> None:
    while len((trials := machine.propose()).points):
        machine.learn(evaluate(trials))


def machine_for(resources: Resources, workers: Workers, arrays: Arrays, shapes: Shapes) -> Machine:
    """Arrays that are not given start as zeros. "auto" is the CPU here."""
    if resources.device.startswith("opencl"):
        raise OptionError("frog leaping does not run on OpenCL; choose cpu, cuda or auto")
    if "," in resources.device:
        raise OptionError(f"frog leaping uses one GPU, not {resources.device}")
    if resources.device.startswith("cuda"):
        gpu = devices.require_gpu(resources.device).with_own_pool(resources.max_gpu_memory)
        from biowarp.swarm.cuda.machine import CudaMachine

        return CudaMachine(gpu, arrays, shapes)
    from biowarp.swarm.cpu.machine import CpuMachine

    return CpuMachine(workers, arrays, shapes)
