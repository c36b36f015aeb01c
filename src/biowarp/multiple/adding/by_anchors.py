"""Adding long sequences: they are aligned afresh with some old rows, which lead to the columns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, offsets_of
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


class _Inserted(NamedTuple):
    residues: Int64s
    keys: Int64s
    """The old column that each comes before << 32 | its fresh column."""


def bytes_needed(family: Family) -> int:
    return anchored.bytes_needed(family) + 5 * len(family.residues)


def add_by_anchors(family: Family, fixed: Int32s, settings: Settings, engine: Engine) -> Aligned:
    old_count, old_width = int(family.offsets.searchsorted(len(fixed))), int(fixed.max()) + 1
    new = np.arange(old_count, len(family))
    sketched = Sketched(family, engine.workers)
    closest, _ = sketched.nearest(new, np.arange(old_count))
    spread = np.arange(SPREAD_GUIDES) * old_count // SPREAD_GUIDES
    members = np.unique(np.concatenate([closest, spread, new]))
    residues = np.concatenate([family.residues[_span(family, each)] for each in members])
    chosen = Family(residues, offsets_of(family.lengths[members]), family.nucleotide)
    rest = replace(engine, memory=engine.memory - 5 * len(family.residues))
    fresh = anchored.align_anchored(chosen, settings, rest)

    def fresh_columns(member: int) -> Int32s:
        return fresh.columns[_span(chosen, int(members.searchsorted(member)))]

    def old_column_by_fresh(guide: int) -> Int32s:
        table = np.full(fresh.width, _NONE, np.int32)
        table[fresh_columns(guide)] = fixed[_span(family, guide)]
        return table

    voters = np.unique(spread).tolist()
    votes = np.concatenate([fresh_columns(each) for each in voters])
    rows, matches = heaviest_chain(
        votes, fixed[family.residues_of(np.array(voters))], np.ones_like(votes)
    )
    common = np.full(fresh.width, _NONE, np.int32)
    common[rows] = matches
    common_slots = np.maximum.accumulate(common) + 1
    columns = np.empty(len(family.residues), np.int32)
    columns[: len(fixed)] = fixed

    def place(member: int) -> _Inserted:
        """Follow the closest old row, and where that has a gap, most of the others."""
        own, span = fresh_columns(member), _span(family, member)
        closest_says = old_column_by_fresh(closest[member - old_count])[own]
        wishes = np.where(closest_says != _NONE, closest_says, common[own])
        wishing = np.flatnonzero(wishes != _NONE)
        weights = np.where(closest_says[wishing] != _NONE, _CLOSEST_VOTE, _COMMON_VOTE)
        placed, places = heaviest_chain(wishing, wishes[wishing], weights)
        columns[span] = _NONE
        columns[span][placed] = places
        inserted = np.flatnonzero(columns[span] == _NONE)
        bounds, after = np.concatenate([[-1], places, [old_width]]), placed.searchsorted(inserted)
        slots = common_slots[own[inserted]].clip(bounds[after] + 1, bounds[after + 1])
        return _Inserted(span.start + inserted, slots << 32 | own[inserted])

    insertions = list(engine.workers.map(place, new.tolist()))
    keys = np.unique(np.concatenate([each.keys for each in insertions]))
    slots = keys >> 32
    old_places = (np.arange(old_width) + slots.searchsorted(np.arange(old_width), "right")).astype(
        np.int32
    )
    for member in range(len(family)):
        columns[_span(family, member)] = old_places[columns[_span(family, member)]]
    counts, sums = np.zeros((2, old_width + len(keys)))
    for member, inserted in zip(new.tolist(), insertions, strict=True):
        columns[inserted.residues] = (inserted.keys >> 32) + keys.searchsorted(inserted.keys)
        own = columns[_span(family, member)]
        counts[own] += 1
        sums[own] += fresh.confidence[fresh_columns(member)]
    tree = fresh.tree if len(members) == len(family) else guide_tree(sketched)
    return Aligned(columns, np.where(counts > 0, sums / np.maximum(counts, 1), 1), tree)


def _span(family: Family, member: int) -> slice:
    return slice(family.offsets[member], family.offsets[member + 1])
