"""Which way of adding suits a family. Each is imported only when it is needed."""

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.multiple.anchored.similarity import is_similar
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family
from biowarp.multiple.settings import Settings

_SHORTEST_ANCHORED = 3000
_MOST_CELLS_OF_A_PAIR = 100_000_000


def add_sequences(family: Family, fixed: Int32s, settings: Settings, engine: Engine) -> Aligned:
    """`fixed` has the columns of the first sequences' residues, and at least one sequence is new.

    The old rows are taken as true. So a column's confidence is the mean of that in the places of
    its new residues, and 1 where it has none.
    """
    if _needs_anchors(family, fixed):
        from biowarp.multiple.adding.by_anchors import add_by_anchors

        return add_by_anchors(family, fixed, settings, engine)
    from biowarp.multiple.adding.by_profiles import add_by_profiles

    return add_by_profiles(family, fixed, settings, engine)


def bytes_needed(family: Family, fixed: Int32s) -> int:
    if _needs_anchors(family, fixed):
        from biowarp.multiple.adding import by_anchors

        return by_anchors.bytes_needed(family)
    from biowarp.multiple.adding import by_profiles

    return by_profiles.bytes_needed(family, fixed)


def _needs_anchors(family: Family, fixed: Int32s) -> bool:
    old, new = np.split(family.lengths, [family.offsets.searchsorted(len(fixed))])
    if int(old.max()) * int(new.max(initial=0)) > _MOST_CELLS_OF_A_PAIR:
        return True
    return bool(np.median(old) >= _SHORTEST_ANCHORED) and is_similar(family)
