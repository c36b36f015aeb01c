"""Takes a batch through the engine, in blocks that the host's memory can hold."""

import contextlib
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from biowarp.compute.resources import Resources
from biowarp.errors import (
    BiowarpWarning,
    ImpossibleEvidenceError,
    InputError,
    MemoryLimitError,
    check_choice,
)
from biowarp.inference.answered import Answered
from biowarp.inference.engine.engine import Engine
from biowarp.inference.engine.propagation import CaseOutOfReachError
from biowarp.inference.evidence.batch import Batch
from biowarp.inference.model import Model
from biowarp.inference.questions import (
    PRECISIONS,
    TREES,
    Answers,
    Cases,
    Plan,
    Precision,
    Question,
    Trees,
)
from biowarp.wording import byte_size, counted, listed

if TYPE_CHECKING:
    from biowarp.compute.mpi import World

_BLOCK_SHARE = 4  # a block takes one such part of the memory, which leaves most to the tables
_COPIES = 3  # of a block's cases and answers, while the engine sorts and gathers them
_ROW_FIELDS = ("log10_evidence", "probabilities", "states", "log10_best")
_NO_WORK = Plan("cpu", "shared", 0, 0, 0, 0, 1, 0, 0, "none")


class Answerer:
    def __init__(
        self,
        model: Model,
        resources: Resources,
        precision: Precision,
        trees: Trees,
        world: "World | None" = None,
    ) -> None:
        check_choice("the precision", precision, PRECISIONS)
        check_choice("trees", trees, TREES)
        self.model, self._settings = model, (resources, precision, trees)
        self.memory = resources.data_bytes(with_gpu=resources.device.startswith("cuda"))
        self._block_bytes = self.memory // _BLOCK_SHARE
        if world:  # all ranks must cut the batch alike
            self._block_bytes = int(world.concatenated(np.array([self._block_bytes])).min())
        self._engine = Engine(
            model.network, resources, precision=precision, trees=trees, world=world
        )
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy makes its own plans."""
        return type(self), (self.model, *self._settings)

    def blocks(self, question: Question, batch: Batch) -> list[range]:
        """As few as memory allows, since each is planned anew. No cases make one empty block."""
        sizes, answer = self.model.network.sizes, self._answer_bytes(question)
        self._require(answer, "one case's answer needs", "ask about fewer variables")
        given = 4 * len(sizes) + 8 * int(sizes[list(batch.likelihoods)].sum())
        most = max(self._block_bytes // (_COPIES * (given + answer)), 1)
        size = -(-batch.count // -(-batch.count // most)) if batch.count else 1
        starts = range(0, max(batch.count, 1), size)
        return [range(start, min(start + size, batch.count)) for start in starts]

    def plan(self, question: Question, batch: Batch) -> Plan:
        """The first block stands for all."""
        if not (first := self.blocks(question, batch)[0]):
            raise InputError("there are no cases, so there is nothing to plan")
        cases = batch.block(self.model.network, first)
        with self._lock, _naming_the_case(batch, first, cases):
            plan = self._engine.plan(question, cases)
        return _for_all(plan, batch)

    def answer(
        self,
        question: Question,
        batch: Batch,
        block: range,
        progress: Callable[[float], None] | None = None,
    ) -> Answered:
        if block:
            cases = batch.block(self.model.network, block)
            with self._lock, _naming_the_case(batch, block, cases):
                answers = self._engine.answer(question, cases, progress)
        else:
            answers = self._unfilled(question, 0, _NO_WORK)
        return Answered(self.model, question, batch, block.start, answers)

    def answer_all(self, question: Question, batch: Batch) -> Answered:
        blocks = self.blocks(question, batch)
        if len(blocks) == 1:
            return self.answer(question, batch, blocks[0])
        self._require(
            batch.count * self._answer_bytes(question),
            f"the answers for {counted(batch.count, 'case')} need",
            "ask about fewer variables or cases at a time, or use the command, which writes as it "
            "goes",
        )
        whole = None
        for block in blocks:
            part = self.answer(question, batch, block).answers
            whole = whole or self._unfilled(question, batch.count, _for_all(part.plan, batch))
            for name in _ROW_FIELDS:
                getattr(whole, name)[block.start : block.stop] = getattr(part, name)
        assert whole is not None
        return Answered(self.model, question, batch, 0, whole)

    def _widths(self, question: Question) -> tuple[int, int]:
        """How many probabilities and states a case's answer has."""
        sizes = self.model.network.sizes[list(question.variables)].tolist()
        if question.task in ("mpe", "map"):
            return 0, len(sizes)
        return math.prod(sizes) if question.task == "joint" else sum(sizes), 0

    def _answer_bytes(self, question: Question) -> int:
        probabilities, states = self._widths(question)
        return 8 * (2 + probabilities) + 4 * states

    def _unfilled(self, question: Question, count: int, plan: Plan) -> Answers:
        probabilities, states = self._widths(question)
        tables = np.empty((count, probabilities)), np.empty((count, states), np.int32)
        return Answers(np.empty(count), *tables, np.empty(count), plan)

    def _require(self, needed: int, subject: str, remedy: str) -> None:
        if needed > self.memory:
            raise MemoryLimitError(
                f"{subject} {byte_size(needed)}, but this job has {byte_size(self.memory)} for "
                f"its data; {remedy}"
            )


@contextlib.contextmanager
def _naming_the_case(batch: Batch, block: range, cases: Cases) -> Iterator[None]:
    try:
        yield
    except CaseOutOfReachError as error:
        case = block[int((cases.states == error.states).all(axis=1).argmax())]
        where = f"{batch.where(case)}: " if batch.count > 1 else ""
        raise MemoryLimitError(f"{where}{error}") from None


def _for_all(plan: Plan, batch: Batch) -> Plan:
    return replace(plan, cases=batch.count, seconds=plan.seconds * batch.count / plan.cases)


def refuse_impossible(single: Answered) -> None:
    if single.possible[0]:
        return
    given = [f"{name}={state}" for name, state in single.evidence(0).items()]
    given += [f"likelihoods of {single.model.variables[at]}" for at in single.batch.likelihoods]
    raise ImpossibleEvidenceError(
        f"the evidence is impossible: the model gives it a probability of 0 ({listed(given)}); "
        "check it, and the zeros in the model's tables"
        if given
        else "the model is impossible: its factors multiply to 0 for all states; check their zeros"
    )


def warn_of_impossible(batch: Batch, cases: Sequence[int]) -> None:
    if cases:
        warnings.warn(
            f"{len(cases):,} of {counted(batch.count, 'case')} "
            f"{'has' if len(cases) == 1 else 'have'} impossible evidence, and so no answer; the "
            f"first: {batch.where(cases[0])}",
            BiowarpWarning,
            stacklevel=3,
        )
