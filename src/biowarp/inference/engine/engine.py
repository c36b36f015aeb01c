"""Turns a question into propagations on the right device, and their outcomes into answers."""

import dataclasses
import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from biowarp.compute import device_choice, devices
from biowarp.compute.arrays import Floats, Int64s, offsets_of, plain
from biowarp.compute.resources import Resources
from biowarp.errors import MemoryLimitError, OptionError
from biowarp.inference.engine.arithmetic import RANGES, Inputs, Outcome, agree, scaled
from biowarp.inference.engine.cpu.machine import CpuMachine
from biowarp.inference.engine.logarithms import LogMachine
from biowarp.inference.engine.machine import Advance, Machine
from biowarp.inference.engine.propagation import Propagation
from biowarp.inference.engine.slices import gathered
from biowarp.inference.network import Network
from biowarp.inference.planning.planner import Planner
from biowarp.inference.planning.problem import Goal
from biowarp.inference.planning.target import Target
from biowarp.inference.questions import (
    UNOBSERVED,
    Answers,
    Cases,
    Plan,
    Precision,
    Question,
    Trees,
)
from biowarp.wording import byte_size, counted, duration

if TYPE_CHECKING:
    from biowarp.compute.mpi import World

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_KEPT_PLANS_SHARE = 16  # they take one such part of the memory
_CELLS_PER_SECOND = 4e10  # of a search on one thread, the unit in which a GPU's worth is judged
_SEARCH_SECONDS_BEFORE_A_GPU = 0.3
_SECONDS_WORTH_A_WORD = 30.0
_LOG10_2 = math.log10(2)


@dataclasses.dataclass(frozen=True)
class _Batch:
    """Cases as propagations take them."""

    cases: Cases
    inputs: Inputs
    likelihood_starts: Int64s
    exponents: Int64s
    """By case: the power of two that scaling took from the probability of its evidence."""
    world: "World | None"
    """If the ranks share the slices of each case."""


class Engine:
    """Keeps its plans, so a later batch that observes the same variables starts at once.

    With a `world`, all ranks make the same calls, and all get the whole answer.
    """

    def __init__(
        self,
        network: Network,
        resources: Resources,
        *,
        precision: Precision = "float64",
        trees: Trees = "auto",
        world: "World | None" = None,
    ) -> None:
        if resources.device.startswith("opencl"):
            raise OptionError("inference runs on the CPU or on CUDA; choose auto, cpu or cuda")
        if "," in resources.device and not world:
            raise OptionError("one process infers on one GPU; for several, use --mpi")
        self._network, self._resources, self._precision = network, resources, precision
        self._world = world if world and world.size > 1 else None
        self._room = resources.data_bytes()  # asking takes longer than a small question
        self._planner = Planner(network, trees, self._room // _KEPT_PLANS_SHARE)
        self._values = self._planner.tables.values
        self._exponents = np.zeros(network.table_count, np.int64)
        if not network.is_bayesian:  # whose tables must go on summing to 1, for pruning
            self._values, self._exponents = scaled(self._values, network.value_starts)
        self._gpu: Machine | None = None
        if resources.device.startswith("cuda"):
            self._open_gpu()

    def plan(self, question: Question, cases: Cases) -> Plan:
        """Raises MemoryLimitError, with the size, if the work is hopeless."""
        plan = self._in_some_way(question, self._batch(cases), lambda _, plan: plan)
        return self._for_all_ranks(plan, len(cases))

    def answer(
        self, question: Question, cases: Cases, progress: Callable[[float], None] | None = None
    ) -> Answers:
        """`progress` is told of each further part of a case that is done; they sum to the cases."""
        batch = self._batch(cases)

        def run(propagations: list[Propagation], plan: Plan) -> Answers:
            log.debug("planned %s", plan)
            if plan.seconds >= _SECONDS_WORTH_A_WORD:
                log.info("this will take about %s on %s", duration(plan.seconds), plan.device)
            weight = len(cases) / max(len(batch.cases), 1) / len(propagations)
            advance: Advance = (lambda done: progress(weight * done)) if progress else _ignore
            outcomes = [self._exactly(each, batch, advance) for each in propagations]
            return self._answers(question, outcomes, self._for_all_ranks(plan, len(cases)))

        own = self._in_some_way(question, batch, run)
        if not self._world or batch.world:
            return own
        rows = own.log10_evidence, own.probabilities, own.states, own.log10_best
        totals, probabilities, states, best = gathered(rows, self._world)
        return Answers(totals, probabilities, states, best, own.plan)

    def _batch(self, cases: Cases) -> _Batch:
        """Ranks share out the cases if there are enough."""
        world = self._world
        if world and len(cases) >= world.size:
            first, last = (len(cases) * (world.rank + each) // world.size for each in (0, 1))
            cases, world = cases[first:last], None
        starts = np.full(len(self._network.sizes), -1)
        soft = sorted(cases.likelihoods)
        offsets = offsets_of(self._network.sizes[soft])
        starts[soft] = offsets[:-1]
        likelihoods, exponents = scaled(_likelihood_rows(cases), offsets)
        inputs = Inputs(self._values, plain(cases.states.astype(np.int32, copy=False)), likelihoods)
        return _Batch(cases, inputs, starts, exponents.sum(axis=1) + self._exponents.sum(), world)

    def _in_some_way(
        self, question: Question, batch: _Batch, work: Callable[[list[Propagation], Plan], Result]
    ) -> Result:
        """The first propagation gives the probability of the evidence; a second one maximises."""
        sizes, asked = self._network.sizes, np.array(question.variables, np.int64)
        task = question.task
        if task == "joint":
            goals = [Goal.of("joint", asked, sizes)]
        else:
            goals = [Goal.of("marginals", asked if task == "marginals" else asked[:0], sizes)]
        if task in ("mpe", "map"):
            goals.append(Goal.of("best", asked if task == "map" else np.arange(len(sizes)), sizes))
        if task != "map":
            return work(*self._planned(goals, batch))
        # Sums can be sliced only if their joint table is at hand to take the maximum of.
        by_joint = [Goal.of("joint", asked, sizes)]
        if batch.world:  # whose ranks must all go the same way
            all_can = batch.world.concatenated(np.array([self._can_plan(goals, batch)])).all()
            return work(*self._planned(goals if all_can else by_joint, batch))
        try:
            return work(*self._planned(goals, batch))
        except MemoryLimitError as error:
            try:
                return work(*self._planned(by_joint, batch))
            except MemoryLimitError:
                raise error from None

    def _can_plan(self, goals: list[Goal], batch: _Batch) -> bool:
        try:
            self._planned(goals, batch)
        except MemoryLimitError:
            return False
        return True

    def _planned(self, goals: list[Goal], batch: _Batch) -> tuple[list[Propagation], Plan]:
        machine = self._machine_for(goals, batch)
        propagations = [self._propagation(goal, batch, machine, self._precision) for goal in goals]
        plans = [each.plan() for each in propagations]
        largest = max(plans, key=lambda plan: plan.entries)
        seconds, memory = sum(plan.seconds for plan in plans), max(plan.memory for plan in plans)
        return propagations, dataclasses.replace(largest, seconds=seconds, memory=memory)

    def _for_all_ranks(self, plan: Plan, cases: int) -> Plan:
        ranks = f" in each of {counted(self._world.size, 'rank')}" if self._world else ""
        return dataclasses.replace(plan, cases=cases, device=plan.device + ranks)

    def _open_gpu(self) -> None:
        from biowarp.inference.engine.cuda.machine import CudaMachine

        request = self._resources.device.replace("auto", "cuda")
        gpu = devices.require_gpu(self._resources.own_gpus(request)[0])
        self._gpu = CudaMachine(
            gpu.with_own_pool(self._resources.max_gpu_memory), self._resources.threads
        )
        self._room = self._resources.data_bytes(with_gpu=True)

    def _host_bytes(self, goal: Goal, batch: _Batch) -> int:
        """What the results leave for tables."""
        room, results = self._room, 8 * goal.width * len(batch.cases)
        if results > room:
            raise MemoryLimitError(
                f"the answer would have {goal.width:,} probabilities for each of "
                f"{counted(len(batch.cases), 'case')} and take {byte_size(results)}, but there is "
                f"room for {byte_size(room)}; ask about fewer variables or cases, or allow more "
                "memory"
            )
        return max(room - results, room // 4) * 7 // 8

    def _machine_for(self, goals: list[Goal], batch: _Batch) -> Machine:
        threads = self._resources.threads
        cpu = CpuMachine(threads, min(self._host_bytes(goal, batch) for goal in goals))
        if self._resources.device == "auto" and not self._gpu and len(batch.cases):
            given = (
                batch.inputs.states,
                batch.likelihood_starts,
                self._target(cpu, batch, self._precision),
            )
            seconds = sum(
                self._planner.choose(goal, *given, _SEARCH_SECONDS_BEFORE_A_GPU).seconds
                for goal in goals
            )
            if seconds < math.inf:
                cells = int(seconds * _CELLS_PER_SECOND * threads)
                device_choice.try_gpu_if_worthwhile(cells, threads, self._open_gpu)
        return self._gpu or cpu

    def _target(self, machine: Machine, batch: _Batch, precision: Precision) -> Target:
        return Target(
            is_gpu=machine is self._gpu,
            threads=self._resources.threads,
            item_bytes=np.dtype(precision).itemsize,
            memory=machine.spare_bytes(),
            ranks=batch.world.size if batch.world else 1,
        )

    def _propagation(
        self, goal: Goal, batch: _Batch, machine: Machine, precision: Precision
    ) -> Propagation:
        target = self._target(machine, batch, precision)
        given = batch.inputs.states, batch.likelihood_starts, batch.world
        return Propagation(self._planner, machine, target, goal, *given)

    def _exactly(self, propagation: Propagation, batch: _Batch, advance: Advance) -> Outcome:
        """A case that outruns the range of the numbers is done again in a wider one."""
        goal, machine = propagation.goal, propagation.machine
        outcome, doubtful = _bracketed(propagation, batch.inputs, self._precision, advance)
        if len(doubtful) and self._precision == "float32":
            log.debug("%s outran float32", counted(len(doubtful), "case"))
            wider = self._propagation(goal, _part(batch, doubtful), machine, "float64")
            part, again = _bracketed(wider, batch.inputs.of(doubtful), "float64", _ignore)
            outcome.put(doubtful, part)
            doubtful = doubtful[again]
        outcome.log2_totals[:] += batch.exponents
        if len(doubtful):
            log.debug("%s outran float64", counted(len(doubtful), "case"))
            rest = _part(batch, doubtful)
            with np.errstate(divide="ignore"):
                logs = np.log2(self._network.values), np.log2(_likelihood_rows(rest.cases))
            in_logs = self._propagation(
                goal, rest, LogMachine(self._host_bytes(goal, rest)), "float64"
            )
            inputs = Inputs(logs[0], rest.inputs.states, logs[1])
            outcome.put(doubtful, in_logs.run(inputs, RANGES["float64"], _ignore))
        return outcome

    def _answers(self, question: Question, outcomes: list[Outcome], plan: Plan) -> Answers:
        first, asked = outcomes[0], list(question.variables)
        log10_evidence, probabilities = first.log2_totals * _LOG10_2, first.probabilities
        impossible = log10_evidence == -np.inf
        states, log10_best = (
            np.empty((len(impossible), 0), np.int32),
            np.full(len(impossible), np.nan),
        )
        if len(outcomes) > 1:
            states, log10_best = outcomes[1].choices[:, asked], outcomes[1].log2_totals * _LOG10_2
        elif question.task == "map":
            best = np.unravel_index(probabilities.argmax(axis=1), self._network.sizes[asked])
            states = np.column_stack(best).astype(np.int32)
            log10_best = log10_evidence + np.log10(
                np.where(impossible, 1, probabilities.max(axis=1))
            )
            probabilities = probabilities[:, :0]
        probabilities[impossible], states[impossible] = np.nan, UNOBSERVED
        return Answers(log10_evidence, probabilities, states, log10_best, plan)


def _ignore(done: float) -> None:
    pass


def _likelihood_rows(cases: Cases) -> Floats:
    columns = (cases.likelihoods[variable] for variable in sorted(cases.likelihoods))
    return np.ascontiguousarray(np.concatenate([np.empty((len(cases), 0)), *columns], axis=1))


def _part(batch: _Batch, chosen: Int64s) -> _Batch:
    return dataclasses.replace(
        batch,
        cases=batch.cases[chosen],
        inputs=batch.inputs.of(chosen),
        exponents=batch.exponents[chosen],
    )


def _bracketed(
    propagation: Propagation, inputs: Inputs, precision: Precision, advance: Advance
) -> tuple[Outcome, Int64s]:
    """Entries below the floor count as zero. Where there were any, they are also rounded up.

    The truth lies between the two runs. Returns the first, and the cases in which they differ.
    """
    limits = RANGES[precision]
    lower = propagation.run(inputs, limits, advance)
    if not len(marked := np.flatnonzero(lower.lost)):
        return lower, marked
    log.debug("checking %s in which entries vanished", counted(len(marked), "case"))
    upper = propagation.run(inputs.of(marked), limits._replace(replacement=limits.floor), _ignore)
    return lower, marked[~agree(lower.of(marked), upper, precision)]
