"""Anchors: the longest chain of words that two sequences each hold once, without its detours."""

import math

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.multiple.anchored.letters import UNKNOWN, Letters

NO_WORD = -1
MIXER = 0x1E3779B97F4A7C15
"""A word times this has well-mixed upper bits."""

_SPARE_BITS = 6  # one in 64 stretches of unrelated sequence shares a word by chance
_SHORTEST_STRETCH = 24
_NONE, _REPEATED = -1, -2
_DRIFT = 24  # diagonals between neighbours in one run of words
_DETOUR_PER_WORD = 4
_TRUSTED_WORDS = 60  # more than a few mutations make


def find_anchors(first: Bytes, second: Bytes, letters: Letters) -> tuple[Int64s, Int64s]:
    """The middles of the words in both sequences of classes. They rise strictly."""
    partners = np.full(len(first) + 1, _NONE, np.int32)
    partners[-1] = len(second)
    words = np.empty((2, max(len(first), len(second))), np.int64)
    slots = np.empty(2 << (2 * len(first)).bit_length(), np.int32)
    scratch = np.empty((3, len(first) + 1), np.int32)
    _anchor(first, second, letters.class_bits, letters.information, words, slots, scratch, partners)
    anchored = np.flatnonzero(partners[:-1] != _NONE)
    return anchored, partners[anchored].astype(np.int64)


@helper
def spell(classes: Bytes, start: int, stop: int, size: int, bits: int, words: Int64s) -> None:
    """The word that ends at each place."""
    word, known, mask = 0, 0, (1 << size * bits) - 1
    for at in range(start, stop):
        word = (word << bits | np.int64(classes[at])) & mask  # type: ignore[assignment]
        known = 0 if classes[at] == UNKNOWN else known + 1
        words[at] = word if known >= size else NO_WORD


@helper
def _drop_detours(
    chain: Int32s, length: int, mates: Int32s, entry: int, leaving: int, runs: Int32s
) -> int:
    """Remove short runs of words that lie far off their neighbours' diagonals, and count the rest.

    Such words come from one mutation in different copies of a repeat. The chain lies between the
    diagonals `entry` and `leaving`. `runs` is scratch, for where each run that is kept starts.
    """
    kept = depth = 0
    for place in range(length + 1):
        diagonal = mates[chain[place]] - chain[place] if place < length else leaving
        continues = False
        while depth:
            first, own = runs[depth - 1], mates[chain[kept - 1]] - chain[kept - 1]
            previous = mates[chain[first - 1]] - chain[first - 1] if first else entry
            detour = abs(own - previous) + abs(diagonal - own) - abs(diagonal - previous)
            continues, count = abs(diagonal - own) <= _DRIFT, kept - first
            if continues or count >= _TRUSTED_WORDS or detour <= _DETOUR_PER_WORD * count:
                break
            kept, depth = first, depth - 1
        if place < length:
            if not continues:
                runs[depth], depth = kept, depth + 1
            chain[kept], kept = chain[place], kept + 1
    return kept


@kernel
def _anchor(
    first: Bytes,
    second: Bytes,
    bits: int,
    information: int,
    words: Int64s,
    slots: Int32s,
    scratch: Int32s,
    partners: Int32s,
) -> None:
    """Search each stretch between anchors again, with the shortest words that mean something there.

    So words that a repeat holds elsewhere still serve, and diverged stretches get anchors too.
    """
    mates, tails, before = scratch[0], scratch[1], scratch[2]
    start = other_start = 0
    while start < len(first):
        stop = start
        while partners[stop] == _NONE:
            stop += 1
        other_stop, length = partners[stop], 0
        if min(stop - start, other_stop - other_start) >= _SHORTEST_STRETCH:
            area_bits = math.frexp(float((stop - start) * (other_stop - other_start)))[1]
            size = min((area_bits + _SPARE_BITS - 1) // information + 1, 62 // bits)
            slot_bits = math.frexp(float(stop - start))[1] + 2
            mask = (1 << slot_bits) - 1
            for slot in range(mask + 1):
                slots[slot] = _NONE
            for side in range(2):
                low, high = (other_start, other_stop) if side else (start, stop)
                spell(second if side else first, low, high, size, bits, words[side])
                for at in range(low, high):
                    word = words[side, at]
                    if not side:
                        mates[at] = _NONE
                    if word == NO_WORD:
                        continue
                    slot = (word * MIXER >> 64 - slot_bits) & mask
                    while slots[slot] != _NONE and words[0, slots[slot]] != word:
                        slot = (slot + 1) & mask
                    owner = slots[slot]
                    if owner != _NONE:
                        mates[owner] = at if side and mates[owner] == _NONE else _REPEATED
                    elif not side:
                        slots[slot] = at
            # tails[n] ends the rising chain of n words that ends lowest in the second sequence.
            tails[0] = _NONE
            for at in range(start, stop):
                if mates[at] < 0:
                    continue
                low = length if length and mates[tails[length]] < mates[at] else 0
                high = length
                while low < high:
                    middle = (low + high + 1) // 2
                    if mates[tails[middle]] < mates[at]:
                        low = middle
                    else:
                        high = middle - 1
                before[at], tails[low + 1], length = tails[low], at, max(length, low + 1)
            last = tails[length]
            for place in range(length - 1, -1, -1):
                tails[place], last = last, before[last]
            if length:
                # A sequence may begin and end anywhere.
                entry = other_start - start if start else mates[tails[0]] - tails[0]
                last = tails[length - 1]
                leaving = other_stop - stop if stop < len(first) else mates[last] - last
                length = _drop_detours(tails, length, mates, entry, leaving, before)
            for at in tails[:length]:
                partners[at - size // 2] = mates[at] - size // 2
        if not length:
            start, other_start = stop + 1, other_stop + 1
