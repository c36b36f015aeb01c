"""The counts of all seeds, a block at a time if they do not fit together."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.binning import stages
from biowarp.binning.layout import BLOCK_RANGE, SPECTRUM_SIZE
from biowarp.binning.machine import Array, Machine, Report
from biowarp.compute.arrays import Int64s
from biowarp.errors import MemoryLimitError

SLOT_BYTES = 16
PIECE_COST = 400

_PILOT_RANGE = BLOCK_RANGE // 64
_LEAST_SLOTS = 1 << 10
_MOST_SLOTS = 1 << 31


class Block(NamedTuple):
    """The arguments by which a kernel finds the seeds that hash from `low` up to `high`."""

    words: Array
    lengths: Array
    table: Array
    slots: int
    low: int
    high: int
    dense: int


class SeedTable:
    def __init__(
        self,
        machine: Machine,
        clock: stages.Stages,
        words: Array,
        lengths: Array,
        room: int,
        salt: int,
        *,
        dense: bool,
    ) -> None:
        """The table takes at most `room` bytes. `salt` decides which pieces lead."""
        self.spectrum = np.zeros(SPECTRUM_SIZE, np.int64)
        self._machine, self._clock = machine, clock
        self._words, self._lengths, self._salt, self._dense = words, lengths, salt, dense
        self._most_slots = min(max(room // SLOT_BYTES, _LEAST_SLOTS), _MOST_SLOTS)
        with clock.timed(stages.COUNTING):
            distinct = self._estimate_distinct()
        count = min(-(-(distinct * 4 // 3 + 1) // self._most_slots), BLOCK_RANGE)
        self._slots = min(2 * distinct // count + _LEAST_SLOTS, self._most_slots)
        bounds = [BLOCK_RANGE * index // count for index in range(count + 1)]
        self._ranges = list(itertools.pairwise(bounds))
        self._kept: Block | None = None

    def first_pass(self) -> Iterator[Block]:
        """Also fills `spectrum`. A block is valid until the next is asked for."""
        waiting, self._ranges = self._ranges, []
        while waiting:
            low, high = waiting.pop()
            with self._clock.timed(stages.COUNTING) as report:
                self._kept = None
                self._kept = self._count(low, high, self._slots, report)
                if self._kept:
                    self.spectrum += self._spectrum_of(self._kept)
            if self._kept:
                self._ranges.append((low, high))
                yield self._kept
            elif high - low > 1:
                waiting += [(low, (low + high) // 2), ((low + high) // 2, high)]
            else:
                raise MemoryLimitError("too little memory is left to count k-mers; allow more")

    def later_pass(self) -> Iterator[Block]:
        """The same blocks, which the caller may spoil. The last one need not be counted again."""
        for low, high in reversed(self._ranges):
            slots = self._slots
            while self._kept is None:
                with self._clock.timed(stages.COUNTING) as report:
                    self._kept = self._count(low, high, slots, report)
                slots += slots // 8  # how far seeds must probe depends on the threads' timing
            yield self._kept
            self._kept = None

    def _estimate_distinct(self) -> int:
        """From a narrow range of hashes."""
        slots = len(self._lengths) // 4 + _LEAST_SLOTS
        while not (pilot := self._count(0, _PILOT_RANGE, slots)):
            slots *= 2
        return int(self._spectrum_of(pilot).sum()) * (BLOCK_RANGE // _PILOT_RANGE)

    def _count(self, low: int, high: int, slots: int, report: Report | None = None) -> Block | None:
        """None if the seeds do not fit."""
        machine = self._machine
        table = machine.zeros(2 * slots, np.int64, table=True)
        block = Block(self._words, self._lengths, table, slots, low, high, int(self._dense))
        full = machine.zeros(1, np.int64)
        pieces = len(self._lengths)
        machine.run("count_seeds", pieces, *block, self._salt, full, cost=PIECE_COST, report=report)
        return None if machine.get(full)[0] else block

    def _spectrum_of(self, block: Block) -> Int64s:
        counted = self._machine.zeros(SPECTRUM_SIZE, np.int64)
        self._machine.run("add_to_spectrum", block.slots, block.table, counted, cost=2)
        return self._machine.get(counted)
