"""A run of cases with their answers, and the names that go with the numbers."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from biowarp.compute.arrays import Flags, Floats
from biowarp.inference.evidence.batch import Batch
from biowarp.inference.model import Model
from biowarp.inference.questions import UNOBSERVED, Answers, Question


@dataclass(frozen=True, eq=False)
class Answered:
    model: Model
    question: Question
    batch: Batch
    start: int
    """The place in the batch of the first case here."""
    answers: Answers

    def __len__(self) -> int:
        return len(self.answers.log10_evidence)

    def alone(self, case: int) -> "Answered":
        whole, row = self.answers, slice(case, case + 1)
        rows = whole.log10_evidence[row], whole.probabilities[row], whole.states[row]
        answers = Answers(*rows, whole.log10_best[row], whole.plan)
        return Answered(self.model, self.question, self.batch.alone(self.start + case), 0, answers)

    @property
    def maximises(self) -> bool:
        return self.question.task in ("mpe", "map")

    @cached_property
    def states(self) -> dict[str, tuple[str, ...]]:
        """Of the variables that were asked about."""
        names = (self.model.variables[variable] for variable in self.question.variables)
        return {name: self.model.states[name] for name in names}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each variable's place in a row of marginals."""
        starts = itertools.pairwise(itertools.accumulate(map(len, self.states.values()), initial=0))
        return dict(zip(self.states, itertools.starmap(slice, starts), strict=True))

    @cached_property
    def possible(self) -> Flags:
        return self.answers.log10_evidence > -np.inf

    @cached_property
    def best_posterior(self) -> Floats:
        with np.errstate(invalid="ignore", under="ignore"):
            return np.minimum(10 ** (self.answers.log10_best - self.answers.log10_evidence), 1)

    @cached_property
    def labels(self) -> dict[str, list[Any]]:
        chosen = slice(self.start, self.start + len(self))
        return {name: column[chosen] for name, column in self.batch.labels.items()}

    @cached_property
    def written_labels(self) -> dict[str, list[Any]]:
        """With a DataFrame's index, unless that only counts the rows."""
        index = self.batch.index
        if index is None or (index.name is None and index.tolist() == list(range(len(index)))):
            return self.labels
        name = "index" if index.name is None else str(index.name)
        return {name: index[self.start : self.start + len(self)].tolist()} | self.labels

    def combinations(self) -> Iterator[tuple[str, ...]]:
        """The states of each entry of a joint posterior."""
        return itertools.product(*self.states.values())

    def headings(self) -> list[str]:
        """One for each column of the probabilities."""
        pairs = [[f"{name}={state}" for state in states] for name, states in self.states.items()]
        if self.question.task == "joint":
            return list(map(" & ".join, itertools.product(*pairs)))
        return [] if self.maximises else list(itertools.chain.from_iterable(pairs))

    def best_states(self, case: int) -> dict[str, str]:
        """Of a possible case."""
        best = zip(self.states.items(), self.answers.states[case].tolist(), strict=True)
        return {name: states[state] for (name, states), state in best}

    def evidence(self, case: int) -> dict[str, str]:
        observed = {}
        for variable, states in self.batch.states.items():
            if (state := states[self.start + case]) != UNOBSERVED:
                name = self.model.variables[variable]
                observed[name] = self.model.states[name][state]
        return observed
