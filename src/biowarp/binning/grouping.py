"""Join pieces into groups: by overlaps (USMerge), then by their neighbours (GetNeighbor)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.binning import stages
from biowarp.binning.layout import BASES_PER_DENSE_SEED, BASES_PER_SEED, DEPTH_UNIT, SPAN_UNIT, K
from biowarp.binning.machine import Array, Machine
from biowarp.binning.pieces import Pieces
from biowarp.binning.seed_table import PIECE_COST, SeedTable
from biowarp.compute.arrays import Int64s

BYTES_PER_PIECE = 8 + 16 + 4 + 8
"""Its mass, overlaps, label and choice. Links later take the overlaps' place."""

# Groups stop growing at these spans, in bases. A false overlap then spoils little, and groups of
# the second size have profiles that tell species apart.
_LARGE_BY_OVERLAPS = 400
_LARGE_BY_LINKS = 4000

_DENSE_BELOW_BASES, _DENSE_BELOW_BASES_WITH_MATES = 110, 60
"""Shorter reads often fail to reach from one sparse seed to the next. Mates bridge such gaps."""

_LONG_WORD, _LONG_WORD_PERCENT = 45, 62
"""The least score of the first round, or for short reads that percentage of their length."""
_ANY_DEPTH, _SCARCE_DEPTH = 1 << 40, 10 * DEPTH_UNIT

_STRONG_LINK = 150
"""Half of what two neighbours on a genome can expect."""
_LINK_COST = 10


class Links(NamedTuple):
    """A row for each two groups that are linked, sorted. `layout` describes the evidence."""

    first: Int64s
    second: Int64s
    mates: Int64s
    seeds: Int64s


@dataclass(frozen=True)
class Groups:
    """Numbered by falling span."""

    labels: Array
    """Each piece's group, or SET_ASIDE."""
    masses: Int64s
    links: Links
    has_mates: bool
    bases_per_seed: int
    spectrum: Int64s

    def __len__(self) -> int:
        return len(self.masses)

    def spans(self, rows: slice = slice(None)) -> Int64s:
        """In bases."""
        spans: Int64s = (self.masses[rows] & 0xFFFFFFFF) * self.bases_per_seed // SPAN_UNIT + 1
        return spans

    def depths(self, rows: slice = slice(None)) -> Int64s:
        """How often a seed occurs, if more than once, in DEPTH_UNITs."""
        masses = self.masses[rows]
        depths = (masses >> 32) * (SPAN_UNIT * DEPTH_UNIT) // np.maximum(masses & 0xFFFFFFFF, 1)
        at_least_two: Int64s = np.maximum(depths, 2 * DEPTH_UNIT)
        return at_least_two


def group_pieces(
    machine: Machine,
    clock: stages.Stages,
    pieces: Pieces,
    words: Array,
    lengths: Array,
    table_bytes: int,
    salt: int,
) -> Groups:
    """`table_bytes` is the host memory that the seed table may take."""
    has_mates = 4 * len(pieces) > 5 * pieces.fragments
    mean_length = int(pieces.lengths.sum()) // max(len(pieces), 1)
    dense = mean_length < (_DENSE_BELOW_BASES_WITH_MATES if has_mates else _DENSE_BELOW_BASES)
    forest = _Forest(machine, len(pieces), BASES_PER_DENSE_SEED if dense else BASES_PER_SEED)
    fragment_starts = machine.put(pieces.fragment_starts)
    overlaps = machine.zeros(2 * len(pieces), np.int64)
    room = table_bytes if machine.shares_host_memory else machine.spare_bytes() * 3 // 4
    seeds = SeedTable(machine, clock, words, lengths, room, salt, dense=dense)
    long_word = min(_LONG_WORD, mean_length * _LONG_WORD_PERCENT // 100)
    _join_overlaps(machine, clock, seeds, forest, overlaps, max(long_word, K))
    del overlaps
    links = _find_neighbours(machine, clock, seeds, forest, fragment_starts)
    with clock.timed(stages.MERGING):
        for seed_weight, least in (1, _STRONG_LINK), (int(not has_mates), 1):
            while True:
                tallies = _tallies(machine, pieces, forest)
                offers = links, seed_weight, least, *tallies, *forest.guard(_LARGE_BY_LINKS)
                machine.run("offer_links", len(links) // 2, *offers, cost=_LINK_COST)
                del tallies, offers
                if not forest.unite():
                    break
                links = _contracted(machine, links, forest)
        roots, masses = forest.number_groups()
        listed = _listed(machine.get(links), roots)
    return Groups(forest.labels, masses, listed, has_mates, forest.bases_per_seed, seeds.spectrum)


class _Forest:
    """The union-find. A group goes by the number of its root piece."""

    def __init__(self, machine: Machine, pieces: int, bases_per_seed: int) -> None:
        self.bases_per_seed = bases_per_seed
        self.labels = machine.zeros(pieces, np.int32)
        self.masses = machine.zeros(pieces, np.int64)
        self.pieces = self.most_groups = pieces
        self._choices = machine.zeros(pieces, np.int64)
        self._machine = machine

    def guard(self, large_bases: int) -> tuple[Array, int, Array]:
        """The last arguments of a kernel that offers edges."""
        return self.masses, large_bases * SPAN_UNIT // self.bases_per_seed, self._choices

    def unite(self) -> int:
        """Act on the offers. Returns how many groups fewer there are."""
        machine = self._machine
        counter = machine.zeros(1, np.int64)
        machine.run("hook_groups", self.pieces, self._choices, self.labels, counter, cost=2)
        if hooked := int(machine.get(counter)[0]):
            arguments = self._choices, self.labels, self.masses
            machine.run("flatten_groups", self.pieces, *arguments, cost=5)
        self.most_groups -= hooked
        return hooked

    def number_groups(self) -> tuple[Int64s, Int64s]:
        """Labels become numbers by falling span. Returns each number's root and mass."""
        machine = self._machine
        listed, count = machine.zeros(2 * self.most_groups, np.int64), machine.zeros(1, np.int64)
        machine.run("list_groups", self.pieces, self.labels, self.masses, listed, count, cost=2)
        roots, masses = machine.get(listed).reshape(-1, 2)[: machine.get(count)[0]].T
        order = np.argsort(roots - ((masses & 0xFFFFFFFF) << 31))
        roots, masses = roots[order], masses[order]
        machine.run("number_roots", len(roots), machine.put(roots), self._choices, cost=10)
        machine.run("renumber_labels", self.pieces, self._choices, self.labels, cost=5)
        return roots, masses


def _join_overlaps(
    machine: Machine,
    clock: stages.Stages,
    seeds: SeedTable,
    forest: _Forest,
    overlaps: Array,
    long_word: int,
) -> None:
    """In two rounds: abundant species by long overlaps, then scarce ones by any."""
    for block in seeds.first_pass():
        with clock.timed(stages.OVERLAPS) as report:
            arguments = *block, forest.masses, overlaps
            machine.run("check_overlaps", forest.pieces, *arguments, cost=PIECE_COST, report=report)
        del block, arguments
    with clock.timed(stages.OVERLAPS):
        machine.run("weigh_pieces", forest.pieces, forest.masses, forest.labels, cost=4)
        for rule in (long_word, _ANY_DEPTH), (K, _SCARCE_DEPTH):
            offers = overlaps, *rule, forest.labels, *forest.guard(_LARGE_BY_OVERLAPS)
            while True:
                machine.run("offer_overlaps", len(overlaps), *offers, cost=8)
                if not forest.unite():
                    break


def _find_neighbours(
    machine: Machine, clock: stages.Stages, seeds: SeedTable, forest: _Forest, starts: Array
) -> Array:
    """Returns a link table. One that proves too small is filled afresh."""
    slots = min(8 * forest.most_groups, forest.pieces * 3 // 2) + 1024
    while True:
        with clock.timed(stages.NEIGHBOURS):
            links = machine.zeros(2 * slots, np.int64, table=True)
            full = machine.zeros(1, np.int64)
            mates = starts, forest.labels, links, slots, full
            machine.run("link_by_mates", len(starts) - 1, *mates, cost=_LINK_COST)
        for block in seeds.later_pass():
            with clock.timed(stages.NEIGHBOURS) as report:
                machine.run(
                    "label_seeds", block.slots, block.table, forest.labels, forest.masses, cost=4
                )
                found = *block, forest.labels, forest.masses, links, slots, full
                machine.run("link_by_seeds", forest.pieces, *found, cost=PIECE_COST, report=report)
            del block, found
        if not machine.get(full)[0]:
            return links
        slots *= 2


def _tallies(machine: Machine, pieces: Pieces, forest: _Forest) -> tuple[int, Array]:
    """Whether there are any, and each group's. They keep apart species that share a stretch."""
    if pieces.samples == 1:
        return 0, machine.zeros(1, np.int64)
    tallies = machine.zeros(forest.pieces, np.int64)
    starts = machine.put(pieces.fragment_starts[pieces.sample_starts])
    machine.run(
        "tally_samples", forest.pieces, forest.labels, forest.masses, starts, tallies, cost=10
    )
    return 1, tallies


def _contracted(machine: Machine, links: Array, forest: _Forest) -> Array:
    """The links among the groups as they now are, with their evidence summed."""
    slots = min(len(links) // 2, 8 * forest.most_groups + 1024)
    while True:
        fewer = machine.zeros(2 * slots, np.int64, table=True)
        full = machine.zeros(1, np.int64)
        arguments = links, forest.labels, fewer, slots, full
        machine.run("contract_links", len(links) // 2, *arguments, cost=_LINK_COST)
        if not machine.get(full)[0]:
            return fewer
        slots *= 2


def _listed(table: Int64s, roots: Int64s) -> Links:
    filled = table[::2] != 0
    keys, evidence = table[::2][filled], table[1::2][filled]
    by_root = np.argsort(roots)
    ends = [
        by_root[np.searchsorted(roots[by_root], end)] for end in (keys >> 32, keys & 0xFFFFFFFF)
    ]
    first, second = np.minimum(*ends), np.maximum(*ends)
    order = np.argsort(first << 32 | second)
    evidence = evidence[order]
    return Links(first[order], second[order], evidence >> 32, evidence & 0xFFFFFFFF)
