"""How a batch of queries and a tape are shared out between the blocks of tape_scan.cu."""

import bisect
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.homology.cuda.layout import CHUNK, WARP
from biowarp.homology.cuda.packing import fill_strips, split_evenly, unused_strips
from biowarp.homology.cuda.variants import SCAN_THREADS
from biowarp.homology.tape_bound import generous_lead_in
from biowarp.sequences.sequence_set import SequenceSet

EDGE_BYTES = 64

_CHAIN_TILES = 4  # longer chains are filled better, but leave each block shorter stretches
_MOST_GROUPS_WITH_BORDERS = 4  # in a warp
_SHORTEST_STRETCH = 128  # in chunks: work is not spread more thinly than this
_LONGEST_STRETCH = 8192  # with a border; a longer one would gain under a percent
_LAUNCH_STEPS = 200_000  # half a second or so


class Chain(NamedTuple):
    """Tiles of `width` lanes each, which hold whole queries."""

    first_lane: int
    tiles: int
    width: int

    @property
    def groups(self) -> int:
        """How many stretches a block takes at once."""
        return SCAN_THREADS // WARP * (WARP // self.width)


class Plan(NamedTuple):
    """Launch after launch takes the next `blocks` shares."""

    tasks: Int32s  # tape_scan.cu's Task
    task_starts: Int32s  # by share
    blocks: int
    border_edges: int  # for each block


def pack_chains(
    queries: SequenceSet, lowest: Int32s, rows: int
) -> tuple[NDArray[Any], list[Chain]]:
    """The strips by lane and half, and the chains in them. `lowest` is for each query."""
    strip_counts = queries.lengths // rows + 1  # with a row to spare
    contents, chains, lane = _chain_contents(strip_counts), [], 0
    for halves in contents:
        tiles, width = _shape(max(int(strip_counts[half].sum()) for half in halves))
        chains.append(Chain(lane, tiles, width))
        lane += tiles * width
    strips = unused_strips(lane, 2, rows)
    for chain, halves in zip(chains, contents, strict=True):
        for half, members in enumerate(halves):
            fill_strips(strips[chain.first_lane :, half], queries, members, strip_counts, lowest)
    return strips, chains


def rows_above(strips: NDArray[Any]) -> Int64s:
    """For each strip, how many rows of its query come before it."""
    lanes = np.arange(len(strips))[:, None]
    first_lanes = np.maximum.accumulate(np.where(strips["continues"], 0, lanes))
    rows: Int64s = (lanes - first_lanes) * strips["rows"].shape[-1]
    return rows


def _chain_contents(sizes: Int64s) -> list[list[list[int]]]:
    """The queries in each half of each chain. A half takes the longest that fit, one by one."""
    waiting: list[int] = np.argsort(sizes, kind="stable").tolist()
    waiting_sizes: list[int] = sizes[waiting].tolist()
    contents: list[list[list[int]]] = []
    left = sum(waiting_sizes)

    def fill(room: int) -> list[int]:
        half = []
        while fitting := bisect.bisect_right(waiting_sizes, room):
            half.append(waiting.pop(fitting - 1))
            room -= waiting_sizes.pop(fitting - 1)
        return half

    while waiting:
        room = max(-(-waiting_sizes[-1] // WARP), _CHAIN_TILES) * WARP
        if left <= 2 * room:
            halves = split_evenly(np.array(waiting_sizes))
            return [*contents, [[waiting[at] for at in half] for half in halves]]
        contents.append([fill(room), fill(room)])
        left -= sum(int(sizes[half].sum()) for half in contents[-1])
    return contents


def _shape(lanes: int) -> tuple[int, int]:
    """The cheapest tiles and width that cover these lanes. A warp runs several narrow groups."""
    options = [(-(-lanes // WARP) / max(WARP // lanes, 1), -(-lanes // WARP), min(lanes, WARP))]
    for groups in range(2, _MOST_GROUPS_WITH_BORDERS + 1):
        if (tiles := -(-lanes // (WARP // groups))) <= _CHAIN_TILES:
            options.append((tiles / groups, tiles, WARP // groups))
    return min(options)[1:]


def plan_tasks(
    chains: list[Chain], residues: int, lead_in: int, multiprocessors: int, border_bytes: int
) -> Plan:
    """Lay every chain's scan of the whole tape end to end, and cut that into equal shares."""
    chunks = residues // CHUNK + 1  # with a column to spare
    ends = list(itertools.accumulate(chain.tiles / chain.groups for chain in chains))

    def spare_edges(chain: Chain, stretch: int) -> int:
        return lead_in_chunks(stretch) + 2 * chain.width

    def lead_in_chunks(stretch: int) -> int:
        return -(-generous_lead_in(lead_in, stretch * CHUNK) // CHUNK)

    # With little memory, fewer blocks keep a stretch at least as long as what it wastes.
    bordered = [chain for chain in chains if chain.tiles > 1]
    least_edges = max(
        (2 * chain.groups * spare_edges(chain, _LONGEST_STRETCH) for chain in bordered), default=1
    )
    useful = sum(-(-chunks // (chain.groups * _SHORTEST_STRETCH)) for chain in chains)
    blocks = max(min(multiprocessors, useful, border_bytes // (least_edges * EDGE_BYTES)), 1)
    room = max(border_bytes // (blocks * EDGE_BYTES), least_edges)
    shares = blocks * (int(ends[-1] * chunks) // (blocks * _LAUNCH_STEPS) + 1)

    cuts = np.interp(np.linspace(0, ends[-1], shares + 1), [0, *ends], range(len(chains) + 1))
    tasks, task_starts, border_edges = [], [0], 0
    for begin, end in itertools.pairwise((cuts * chunks).round().astype(np.int64).tolist()):
        for index in range(begin // chunks, -(-end // chunks) if end > begin else 0):
            chain = chains[index]
            start, stop = max(begin - index * chunks, 0), min(end - index * chunks, chunks)
            stretch = -(-(stop - start) // chain.groups)
            if chain.tiles > 1:
                longest = room // chain.groups - spare_edges(chain, _LONGEST_STRETCH)
                windows = -(-stretch // min(longest, _LONGEST_STRETCH))
                stretch = -(-stretch // windows)
                edges = chain.groups * (stretch + spare_edges(chain, stretch))
                border_edges = max(border_edges, edges)
            tasks.append((*chain, start, stop, stretch, lead_in_chunks(stretch)))
        task_starts.append(len(tasks))
    return Plan(np.array(tasks, np.int32), np.array(task_starts, np.int32), blocks, border_edges)
