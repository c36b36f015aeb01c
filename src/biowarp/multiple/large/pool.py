"""A family's distinct sequences, and where their residues are placed so far."""

import zlib
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from biowarp.compute.arrays import Int32s, Integers, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.multiple.family import Family
from biowarp.multiple.large.letters import letters_for

Result = TypeVar("Result")

_LEAST_CELLS_OF_A_TASK, _MOST_CELLS_OF_A_TASK = 4_000_000, 200_000_000


class Pool:
    """Sequences and residues keep the family's numbers, so that nothing large is copied."""

    def __init__(self, family: Family, workers: Workers) -> None:
        self.family, self.workers = family, workers
        self.offsets, self.lengths = np.array(family.offsets, np.int64), family.lengths
        self.alphabet = letters_for(family.nucleotide)
        text = family.residues.tobytes()
        firsts: dict[bytes, int] = {}
        ends = enumerate(pairwise(self.offsets.tolist()))
        self.originals = np.array([firsts.setdefault(text[a:b], i) for i, (a, b) in ends], np.int32)
        """For each sequence, the first that equals it."""
        order = np.argsort([zlib.crc32(sequence) for sequence in firsts], kind="stable")
        self.distinct = np.array(list(firsts.values()), np.int32)[order]
        """Shuffled by their content, so that the input's order has no effect."""
        del firsts
        table = self.alphabet.of_code.tobytes().ljust(256)
        self.letters = np.frombuffer(bytearray(text).translate(table), np.uint8)
        self.groups = np.zeros(len(family), np.int32)
        self.places = np.zeros(len(text), np.int32)
        """Each residue's column in the profile of its sequence's group, or UNPLACED."""
        self.sureness = np.zeros(len(text), np.uint8)

    def by_group(self, members: Int32s) -> Int32s:
        return members[np.argsort(self.groups[members], kind="stable")]

    def tasks(self, cells: Integers) -> list[slice]:
        """Runs of items that suit the threads, given each item's work in cells of a matrix."""
        ends = offsets_of(cells)
        size = self.workers.task_size(int(ends[-1]), _LEAST_CELLS_OF_A_TASK, _MOST_CELLS_OF_A_TASK)
        return [slice(*span) for span in spans(ends, size)]

    def aside(self, step: Callable[[], Result]) -> Result:
        """Run a serial step on a worker, so that this thread still answers Ctrl-C."""
        return self.workers.submit(step).result()
