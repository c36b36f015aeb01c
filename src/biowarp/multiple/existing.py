"""An alignment that sequences are added to. Its rows change by whole gap columns only."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Floats, Int32s
from biowarp.errors import BiowarpWarning, InputError
from biowarp.multiple.family import Aligned
from biowarp.multiple.rows import GAP, Rows
from biowarp.sequences.verbatim import NO_RESIDUE, Verbatim, codes_of
from biowarp.wording import counted, listed

Mask = NDArray[np.bool_]


class Extended(NamedTuple):
    rows: Rows
    confidence: Floats
    match_columns: Mask
    dropped: list[int]
    """For each row, how many residues it lost."""


@dataclass(frozen=True, eq=False)
class Existing:
    rows: Rows
    match_columns: Mask
    """All, unless the alignment was A3M."""

    @classmethod
    def of(cls, records: Verbatim, label: str) -> "Existing":
        lengths = records.lengths
        ragged = np.flatnonzero(lengths != lengths[0])
        may_be_a3m = len(ragged) or ".a3m" in label.lower()
        if may_be_a3m and (expanded := _expanded_a3m(records)):
            return expanded
        if len(ragged):
            raise InputError(
                f"{label}: not an alignment, as {records.name(ragged[0])!r} has "
                f"{lengths[ragged[0]]:,} columns but {records.name(0)!r} has {lengths[0]:,}; give "
                "the alignment first, and the new sequences after --add"
            )
        width, written = int(lengths[0]), records.characters != GAP
        numbers = np.broadcast_to(np.arange(width, dtype=np.int32), (len(records), width))
        rows = Rows(records.keeping(written), numbers[written.reshape(-1, width)], width)
        return cls(rows, np.ones(width, np.bool_))

    @cached_property
    def _is_residue(self) -> Mask:
        return np.not_equal(codes_of(self.rows.records.characters), NO_RESIDUE)

    @cached_property
    def _is_filled(self) -> Mask:
        filled = np.zeros(self.rows.width, np.bool_)
        filled[self.rows.columns[self._is_residue]] = True
        return filled

    @property
    def fixed(self) -> Int32s:
        """Each residue's column, with the columns that hold none left out."""
        return (np.cumsum(self._is_filled, dtype=np.int32) - 1)[self.rows.columns[self._is_residue]]

    def extended(self, new: Verbatim, aligned: Aligned, *, keep_length: bool) -> Extended:
        """`aligned` has this alignment's residues, then the new ones."""
        old_count = np.count_nonzero(self._is_residue)
        found = np.full(self.rows.width, -1)  # each old column's place in `aligned`
        found[self.rows.columns[self._is_residue]] = aligned.columns[:old_count]
        # An empty column goes back in right after the old column before it.
        empty_before = np.maximum.accumulate(found)[~self._is_filled] + 1
        places = np.arange(aligned.width)
        places += np.searchsorted(empty_before, places, "right")
        old_places = places[found]
        old_places[~self._is_filled] = empty_before + np.arange(len(empty_before))
        width = aligned.width + len(empty_before)
        confidence, match_columns = np.zeros(width), np.zeros(width, np.bool_)
        confidence[places], match_columns[old_places] = aligned.confidence, self.match_columns

        kept = np.full(width, not keep_length)
        kept[old_places] = True
        final = np.cumsum(kept, dtype=np.int32) - 1
        new_places = places[aligned.columns[old_count:]]
        stays = kept[new_places]
        shortened = new.keeping(stays)
        columns = np.concatenate([final[old_places][self.rows.columns], final[new_places[stays]]])
        rows = Rows(self.rows.records.followed_by(shortened), columns, int(kept.sum()))
        dropped = [0] * len(self.rows) + (new.lengths - shortened.lengths).tolist()
        return Extended(rows, confidence[kept], match_columns[kept], dropped)


def warn_of_dropped(extended: Extended, label: str) -> None:
    name = extended.rows.records.name
    losses = [f"{count:,} of {name(row)!r}" for row, count in enumerate(extended.dropped) if count]
    if losses:
        warnings.warn(
            f"{label}: --keep-length dropped {counted(sum(extended.dropped), 'residue')} outside "
            f"the old columns: {listed(losses)}",
            BiowarpWarning,
            stacklevel=2,
        )


def _expanded_a3m(records: Verbatim) -> Existing | None:
    """Insertions, which are in lower case, start right after the match column before them."""
    records = records.keeping(records.characters != ord("."))
    characters = records.characters
    is_match = characters < ord("a")
    count = np.count_nonzero(is_match[: records.offsets[1]])
    rows = list(pairwise(records.offsets.tolist()))
    if not count or any(np.count_nonzero(is_match[a:b]) != count for a, b in rows):
        return None
    room = np.zeros(count + 1, np.int64)  # for the insertions before each match, and after all
    for start, stop in rows:
        matches = np.flatnonzero(is_match[start:stop])
        np.maximum(room, np.diff(matches, prepend=-1, append=stop - start) - 1, out=room)
    match_places = np.cumsum(room + 1) - 1
    width, columns = int(match_places[-1]), np.empty(len(characters), np.int32)
    for start, stop in rows:
        here = is_match[start:stop]
        shifts = np.zeros(stop - start, np.int64)
        shifts[here] = match_places[:-1] - np.flatnonzero(here)
        columns[start:stop] = np.arange(stop - start) + np.maximum.accumulate(shifts)
    match_columns = np.zeros(width, np.bool_)
    match_columns[match_places[:-1]] = True
    written = characters != GAP
    return Existing(Rows(records.keeping(written), columns[written], width), match_columns)
