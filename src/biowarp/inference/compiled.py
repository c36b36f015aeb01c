"""A model that keeps its device and its plans between questions."""

from collections.abc import Iterable
from typing import overload

import numpy as np

from biowarp.errors import OptionError
from biowarp.inference.answerer import Answerer, refuse_impossible, warn_of_impossible
from biowarp.inference.evidence.batch import Batch
from biowarp.inference.evidence.sources import CaseSource, Evidence, Likelihoods, gather
from biowarp.inference.model import Model
from biowarp.inference.options import checked_question, names_in
from biowarp.inference.questions import Plan, Question, Task
from biowarp.inference.result import Inference, Inferences

OneOrMore = str | Iterable[str]


class CompiledModel:
    """Made by `Model.compile`. Threads may share one, and then take turns."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    @property
    def model(self) -> Model:
        return self._answerer.model

    @overload
    def infer(
        self,
        evidence: Evidence | None = None,
        *,
        cases: None = None,
        likelihoods: Likelihoods | None = None,
        query: OneOrMore | None = None,
        task: Task = "marginals",
        labels: OneOrMore | None = None,
    ) -> Inference: ...

    @overload
    def infer(
        self,
        evidence: Evidence | None = None,
        *,
        cases: CaseSource,
        likelihoods: Likelihoods | None = None,
        query: OneOrMore | None = None,
        task: Task = "marginals",
        labels: OneOrMore | None = None,
    ) -> Inferences: ...

    def infer(
        self,
        evidence: Evidence | None = None,
        *,
        cases: "CaseSource | None" = None,
        likelihoods: Likelihoods | None = None,
        query: OneOrMore | None = None,
        task: Task = "marginals",
        labels: OneOrMore | None = None,
    ) -> Inference | Inferences:
        """Answer for one case or, with `cases`, for many.

        Args:
            evidence: The observed state of some variables, or the path of a UAI evidence file.
                It holds in all `cases`.
            cases: A DataFrame, the path of a table, or a list of dicts. Headings name variables,
                and an empty or missing cell is unobserved. Columns such as "Xray=clear" hold
                likelihoods.
            likelihoods: Soft evidence. For a variable, a weight for each state, in a list or a
                dict; or an array by case and state.
            query: The variables to report; by default all.
            task: "marginals", "joint", "evidence", "mpe" or "map".
            labels: Columns of `cases` to copy to the result, beside those that look like an id.

        Raises:
            ImpossibleEvidenceError: Without `cases`. Among them, such a case is only marked.
        """
        question = self._question(task, query)
        batch = self._batch(evidence, cases, likelihoods, labels)
        answered = self._answerer.answer_all(question, batch)
        if cases is None:
            refuse_impossible(answered)
            return Inference(answered, 0)
        warn_of_impossible(batch, np.flatnonzero(~answered.possible).tolist())
        return Inferences(answered)

    def plan(
        self,
        evidence: Evidence | None = None,
        *,
        cases: "CaseSource | None" = None,
        likelihoods: Likelihoods | None = None,
        query: OneOrMore | None = None,
        task: Task = "marginals",
        labels: OneOrMore | None = None,
    ) -> Plan:
        """The size, memory and time that `infer` would take, without running it."""
        question = self._question(task, query)
        return self._answerer.plan(question, self._batch(evidence, cases, likelihoods, labels))

    def __repr__(self) -> str:
        return f"<CompiledModel of {self.model!r}>"

    def _question(self, task: Task, query: OneOrMore | None) -> Question:
        if not (names := names_in(query)) and query is not None and task != "evidence":
            raise OptionError("the query is empty; name some variables, or leave it out for all")
        return checked_question(self.model, task, names)

    def _batch(
        self,
        evidence: Evidence | None,
        cases: "CaseSource | None",
        likelihoods: Likelihoods | None,
        labels: OneOrMore | None,
    ) -> Batch:
        memory = self._answerer.memory
        return gather(self.model, evidence, cases, likelihoods, names_in(labels), memory)
