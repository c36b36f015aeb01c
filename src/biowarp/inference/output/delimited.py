"""A row for each case, with commas or tabs."""

import re
from collections.abc import Iterable, Iterator

from biowarp.inference.answered import Answered
from biowarp.inference.evidence.spelling import text_of
from biowarp.inference.output.numbers import RowTemplate, encoded, number

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def delimited(block: Answered, separator: str) -> Iterator[bytes]:
    def joined(cells: Iterable[str]) -> bytes:
        return encoded(separator.join(map(_quoted, cells)))

    answers, labels = block.answers, block.written_labels
    asked = ["log10_best", "best_posterior", *block.states] if block.maximises else block.headings()
    if block.start == 0:
        yield joined([*labels, "log10_evidence", *asked]) + b"\n"
    template = RowTemplate([separator] * answers.probabilities.shape[1])
    for case in range(len(block)):
        cells = [text_of(column[case]) for column in labels.values()]
        cells.append(number(answers.log10_evidence[case]))
        if not block.possible[case]:
            yield joined(cells + [""] * len(asked)) + b"\n"
        elif block.maximises:
            cells += [number(answers.log10_best[case]), number(block.best_posterior[case])]
            yield joined([*cells, *block.best_states(case).values()]) + b"\n"
        else:
            yield joined(cells) + template.filled(answers.probabilities[case]) + b"\n"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
