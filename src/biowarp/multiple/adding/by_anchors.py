"""Adding long sequences: they are aligned afresh with some old rows, which lead to the columns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, Integers, offsets_of
from biowarp.multiple.adding.chains import heaviest_chain
from biowarp.multiple.anchored import method as anchored
from biowarp.multiple.anchored.guide import guide_tree
from biowarp.multiple.anchored.sketches import Sketched
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family
from biowarp.multiple.settings import Settings

SPREAD_GUIDES = 32
"""Old rows that take part besides the closest to each new sequence."""
_CLOSEST_VOTE, _COMMON_VOTE = 2, 1
_NONE = -1
_BYTES_PER_RESIDUE = 5


class _Inserted(NamedTuple):
    residues: Int64s  # counted within their sequence
    keys: Int64s
    """The old column that each comes before << 32 | its fresh column."""


def bytes_needed(family: Family) -> int:
    return anchored.bytes_needed(family) + _BYTES_PER_RESIDUE * len(family.residues)


def add_by_anchors(family: Family, fixed: Int32s, settings: Settings, engine: Engine) -> Aligned:
    old_count, old_width = int(family.offsets.searchsorted(len(fixed))), int(fixed.max()) + 1
    new = range(old_count, len(family))
    sketched = Sketched(family, engine.workers)
    closest, _ = sketched.nearest(np.array(new), np.arange(old_count))
    spread = np.unique(np.arange(SPREAD_GUIDES) * old_count // SPREAD_GUIDES)
    members = np.unique(np.concatenate([closest, spread, new]))
    residues = np.concatenate([family.residues[_span(family, each)] for each in members])
    chosen = Family(residues, offsets_of(family.lengths[members]), family.nucleotide)
    rest = replace(engine, memory=engine.memory - _BYTES_PER_RESIDUE * len(family.residues))
    fresh = anchored.align_anchored(chosen, settings, rest)

    def fresh_columns(member: int) -> Int32s:
        return fresh.columns[_span(chosen, int(members.searchsorted(member)))]

    votes = np.concatenate([fresh_columns(each) for each in spread])
    chain = heaviest_chain(votes, fixed[family.residues_of(spread)], np.ones_like(votes))
    common = _table(*chain, fresh.width)
    columns = np.empty(len(family.residues), np.int32)
    columns[: len(fixed)] = fixed

    def place(member: int) -> _Inserted:
        guide = closest[member - old_count]
        of_guide = _table(fresh_columns(guide), fixed[_span(family, guide)], fresh.width)
        places = columns[_span(family, member)]
        return _follow(fresh_columns(member), of_guide, common, old_width, places)

    insertions = list(engine.workers.map(place, new))
    keys = np.unique(np.concatenate([each.keys for each in insertions]))
    old_places = np.arange(old_width) + (keys >> 32).searchsorted(np.arange(old_width), "right")
    for member in range(len(family)):
        columns[_span(family, member)] = old_places[columns[_span(family, member)]]
    counts, sums = np.zeros((2, old_width + len(keys)))
    for member, inserted in zip(new, insertions, strict=True):
        own = columns[_span(family, member)]
        own[inserted.residues] = (inserted.keys >> 32) + keys.searchsorted(inserted.keys)
        counts[own] += 1
        sums[own] += fresh.confidence[fresh_columns(member)]
    tree = fresh.tree if len(members) == len(family) else guide_tree(sketched)
    return Aligned(columns, np.where(counts > 0, sums / np.maximum(counts, 1), 1), tree)


def _follow(
    fresh: Int32s, of_guide: Int32s, common: Int32s, old_width: int, places: Int32s
) -> _Inserted:
    """Set one sequence's old `places` from its `fresh` columns, and return what has none.

    It follows the closest old row, so that it agrees with that even where the old alignment is not
    what a fresh one would be. Where that row has a gap, it follows most of the others.
    """
    guided = of_guide[fresh] != _NONE
    wishes = np.where(guided, of_guide[fresh], common[fresh])
    wishing = np.flatnonzero(wishes != _NONE)
    weights = np.where(guided[wishing], _CLOSEST_VOTE, _COMMON_VOTE)
    placed, columns = heaviest_chain(wishing, wishes[wishing], weights)
    places[:] = _table(placed, columns, len(places))
    inserted = np.flatnonzero(places == _NONE)
    bounds, after = np.concatenate([[-1], columns, [old_width]]), placed.searchsorted(inserted)
    slots = np.maximum.accumulate(common)[fresh[inserted]] + 1
    slots = np.minimum(np.maximum(slots, bounds[after] + 1), bounds[after + 1])
    return _Inserted(inserted, slots << 32 | fresh[inserted])


def _table(keys: Integers, values: Integers, size: int) -> Int32s:
    table = np.full(size, _NONE, np.int32)
    table[keys] = values
    return table


def _span(family: Family, member: int) -> slice:
    return slice(family.offsets[member], family.offsets[member + 1])
