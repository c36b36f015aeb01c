"""A JSON list with an object for each case, one to a line."""

import json
from collections.abc import Iterator

from biowarp.inference.answered import Answered
from biowarp.inference.evidence.spelling import text_of
from biowarp.inference.output.numbers import RowTemplate, encoded, number
from biowarp.inference.questions import Task

_KEYS: dict[Task, tuple[str, ...]] = {
    "marginals": ("posteriors",),
    "joint": ("joint",),
    "evidence": (),
    "mpe": ("log10_best", "best_posterior", "best_states"),
    "map": ("log10_best", "best_posterior", "best_states"),
}

_as_json = json.JSONEncoder(ensure_ascii=False).encode


def json_list(block: Answered) -> Iterator[bytes]:
    answers, task = block.answers, block.question.task
    before, after = _around_probabilities(block)
    template = RowTemplate(before)
    nothing = "".join(f', "{key}": null' for key in ("log10_evidence", *_KEYS[task]))
    if block.start == 0:
        yield b"["
    for case in range(len(block)):
        text = ",\n{" if block.start + case else "\n{"
        if labels := {name: text_of(column[case]) for name, column in block.written_labels.items()}:
            text += f'"labels": {_as_json(labels)}, '
        if not block.possible[case]:
            yield encoded(f'{text}"impossible": true{nothing}}}')
            continue
        text += f'"log10_evidence": {number(answers.log10_evidence[case])}'
        if block.maximises:
            text += (
                f', "log10_best": {number(answers.log10_best[case])}'
                f', "best_posterior": {number(block.best_posterior[case])}'
                f', "best_states": {_as_json(block.best_states(case))}'
            )
        yield encoded(text) + template.filled(answers.probabilities[case]) + after
    if block.start + len(block) == block.batch.count:
        yield b"\n]\n"


def _around_probabilities(block: Answered) -> tuple[list[str], bytes]:
    """The text before each one, and that which ends the object."""
    before: list[str] = []
    if block.question.task == "joint":
        for combination in block.combinations():
            states = _as_json(dict(zip(block.states, combination, strict=True)))
            opening = "}, " if before else ', "joint": ['
            before.append(f'{opening}{{"states": {states}, "probability": ')
        return before, b"}]}"
    if block.question.task == "marginals":
        for name, (first, *others) in block.states.items():
            opening = "}, " if before else ', "posteriors": {'
            before.append(f"{opening}{_as_json(name)}: {{{_as_json(first)}: ")
            before += [f", {_as_json(state)}: " for state in others]
        return before, b"}}}"
    return before, b"}"
