"""Answers as a pandas table, with the columns of the CSV output."""

from typing import TYPE_CHECKING

from biowarp.files.dataframes import require_pandas
from biowarp.inference.answered import Answered

if TYPE_CHECKING:
    from pandas import DataFrame


def tabulate(block: Answered) -> "DataFrame":
    pandas, answers = require_pandas(), block.answers
    first = block.labels | {"log10_evidence": answers.log10_evidence}
    if block.maximises:
        first |= {"log10_best": answers.log10_best, "best_posterior": block.best_posterior}
        named = zip(block.states.items(), answers.states.T, strict=True)
        kinds = {states: pandas.CategoricalDtype(states) for states in set(block.states.values())}
        rest = pandas.DataFrame(
            {
                name: pandas.Categorical.from_codes(best, dtype=kinds[states], validate=False)
                for (name, states), best in named
            }
        )
    else:
        # The table gets numbers of its own, since a caller may edit it.
        rest = pandas.DataFrame(answers.probabilities.copy(), columns=block.headings(), copy=False)
    table = pandas.concat([pandas.DataFrame(first), rest], axis=1)
    if block.batch.index is not None:
        table.index = block.batch.index[block.start : block.start + len(block)]
    return table
