"""pyAgrum writes XDSL and UAI tables with the first parent changing fastest, not the last.

The rows still sum to 1, so nothing but the writer's marks in the file can tell.
"""

import warnings

import numpy as np

from biowarp.errors import BiowarpWarning
from biowarp.inference.formats.draft import Draft, Table


def restore_standard_order(draft: Draft, format_name: str) -> None:
    affected = [index for index, table in enumerate(draft.tables) if len(table.scope) > 2]
    if not affected:
        return
    for index in affected:
        draft.tables[index] = _reordered(draft.tables[index], draft)
    first = draft.tables[affected[0]]
    message = (
        f"pyAgrum wrote this file, so {draft.title(first.scope)} and any other with several "
        f"parents were read in its order (first parent fastest), not in that of {format_name}; "
        "save the model as BIF to leave no doubt"
    )
    warnings.warn(draft.placed(first.position, message), BiowarpWarning, stacklevel=2)


def _reordered(table: Table, draft: Draft) -> Table:
    *parent_sizes, width = draft.shape(table.scope)
    sizes = [size for size in parent_sizes if size > 1]  # NumPy limits the number of axes
    rows = np.arange(len(table.values) // width).reshape(sizes[::-1]).T.ravel()
    return Table(table.scope, table.values.reshape(-1, width)[rows].ravel(), table.position)
