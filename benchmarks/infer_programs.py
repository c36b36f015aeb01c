"""Times propagation alone: one tree for all marginals, made beforehand, on any machine."""

import ctypes
import dataclasses

import harness
import numpy as np

import biowarp
from biowarp.compute import devices
from biowarp.inference.engine.arithmetic import RANGES, Inputs, Outcome, scaled
from biowarp.inference.engine.machine import Machine
from biowarp.inference.planning.planner import Planner
from biowarp.inference.planning.problem import Goal
from biowarp.inference.planning.program import Program, outline_of, program_of
from biowarp.inference.planning.shape import Shape
from biowarp.inference.planning.target import Target

MEMORY = 64 << 30
ONE_THREAD = Target(is_gpu=False, threads=1, item_bytes=8, memory=MEMORY)
GPU = dataclasses.replace(ONE_THREAD, is_gpu=True)


def keep_freed_memory() -> None:
    """So that the CPU's repeats reuse their pages, as the GPU's reuse their arena. For glibc."""
    trim_threshold, most_mappings = -1, -4
    for option, value in (trim_threshold, -1), (most_mappings, 0):
        assert ctypes.CDLL(None).mallopt(option, value)


def gpu_machine(blocks: int | None = None) -> Machine:
    from biowarp.inference.engine.cuda.machine import CudaMachine

    return CudaMachine(devices.require_gpu("cuda:0"), 1, blocks)


class Planned:
    """The tree that the planner would give these cases on the `target`."""

    def __init__(self, model: biowarp.Model, states: np.ndarray, target: Target) -> None:
        network = model.network
        planner = Planner(network, "shared", MEMORY)
        goal = Goal.of("marginals", np.arange(len(network.sizes)), network.sizes)
        draft = planner.choose(goal, states, np.full(len(network.sizes), -1), target).shared
        self.problem, self.tree = draft.problem, draft.search.best.tree
        values, _ = scaled(planner.tables.values, network.value_starts)
        values = planner.tables.values if network.is_bayesian else values
        self.inputs = Inputs(values, states, np.empty((len(states), 0)))

    def program(self, shape: Shape) -> Program:
        return program_of(outline_of(self.problem, self.tree, shape))

    def timed(
        self, machine: Machine, program: Program, repeats: int, cases: int | None = None
    ) -> tuple[float, Outcome]:
        """The seconds for each of the first so many cases, and their outcome."""
        inputs, outcomes = self.inputs.of(slice(cases)), []

        def run() -> None:
            outcomes[:] = [Outcome.blank(len(inputs.states), self.problem.goal)]
            machine.run(program, inputs, RANGES["float64"], outcomes[0], lambda _: None)

        return harness.warm_seconds_of(run, repeats) / len(inputs.states), outcomes[0]


def check_agreement(one: Outcome, other: Outcome) -> None:
    cases = min(len(one.lost), len(other.lost))
    np.testing.assert_allclose(one.log2_totals[:cases], other.log2_totals[:cases], atol=1e-9)
    np.testing.assert_allclose(one.probabilities[:cases], other.probabilities[:cases], atol=1e-12)
