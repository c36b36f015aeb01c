"""The memory that one pair needs, and the memory that it may take."""

from typing import NamedTuple

import numpy as np

from biowarp.errors import MemoryLimitError
from biowarp.homology.pairwise.grid import LaneType, Scheme, border_type

_MOST_GRID_BYTES = 1 << 29
_GRIDS_AT_ONCE = 4  # the nested ones shrink, so that all of them take no more than this many
_TILE_PADDING = 64  # room for the last lanes, and for the profile
_OUTER_BORDERS = 3  # the first, its copy in the grid, and the last
_RESULT_BYTES_PER_RESIDUE = 16  # the trail, the rows and their text; before those, meshes' borders


def _tile_bytes(side: int, lane_type: LaneType) -> int:
    """The traceback holds every cell of one tile."""
    return (side + _TILE_PADDING) ** 2 * np.dtype(lane_type).itemsize


class Need(NamedTuple):
    """Of one pair, in bytes."""

    rows: int
    columns: int
    fixed: int
    grids: int  # at their coarsest

    @classmethod
    def of(cls, scheme: Scheme, rows: int, columns: int, *, tracing: bool) -> "Need":
        entry = 2 * np.dtype(border_type(scheme, rows, columns)).itemsize
        fixed = (_OUTER_BORDERS * entry + _RESULT_BYTES_PER_RESIDUE) * (rows + columns)
        if not tracing:
            return cls(rows, columns, fixed, 0)
        tile = _tile_bytes(scheme.side, scheme.lane_type)
        return cls(rows, columns, fixed + tile, _GRIDS_AT_ONCE * 2 * entry * min(rows, columns))

    @property
    def least(self) -> int:
        return self.fixed + self.grids

    def grid_bytes(self, memory: int) -> int:
        """For one grid, besides its outer borders."""
        return min((memory - self.fixed) // _GRIDS_AT_ONCE, _MOST_GRID_BYTES)


class Budget(NamedTuple):
    """What the host or a GPU allows the data."""

    limit: int
    held: int  # by the sequences
    place: str
    option: str

    @property
    def free(self) -> int:
        return self.limit - self.held

    def refuse_if_short_of(self, need: Need) -> None:
        if need.least > self.free:
            raise MemoryLimitError(
                f"aligning {need.rows:,} with {need.columns:,} residues needs "
                f"{-(-(self.held + need.least) >> 20):,} MiB {self.place}, but may use only "
                f"{self.limit >> 20:,} MiB; allow more with {self.option}, or grant the job more"
            )
