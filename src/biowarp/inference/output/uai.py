"""The result files of the UAI competitions: MAR, PR, MPE and MMAP."""

from collections.abc import Iterator

from biowarp.inference.answered import Answered
from biowarp.inference.output.choice import UAI_NAMES
from biowarp.inference.output.numbers import RowTemplate, encoded, number


def uai(block: Answered) -> Iterator[bytes]:
    """Several cases follow their count, as in the older form of the evidence files."""
    answers, task, variables = block.answers, block.question.task, block.question.variables
    if block.start == 0:
        count = "" if block.batch.count == 1 else f"{block.batch.count}\n"
        yield encoded(f"{UAI_NAMES[task]}\n{count}")
    before = [
        " " if state else f" {len(states)} "
        for states in block.states.values()
        for state in range(len(states))
    ]
    template, size = RowTemplate(before), b"%d" % len(variables)
    for case in range(len(block)):
        if task == "evidence":
            line = encoded(number(answers.log10_evidence[case]))
        elif task == "mpe":
            line = size + b"".join(b" %d" % state for state in answers.states[case].tolist())
        elif task == "map":
            pairs = zip(variables, answers.states[case].tolist(), strict=True)
            line = size + b"".join(b" %d %d" % pair for pair in pairs)
        elif block.possible[case]:
            line = size + template.filled(answers.probabilities[case])
        else:
            line = size + encoded("nan".join([*before, ""]))
        yield line + b"\n"
