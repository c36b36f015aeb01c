"""Building and reading libraries on the CPU.

A match is an int64: a << 32 | b << WEIGHT_BITS | weight, with a < b. In a list of matches, each
residue meets its partners in rising order, so that compressed rows need no sort.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import (
    VECTOR_BYTES,
    add,
    lanes_at_least,
    load,
    lowest_bit,
    multiply,
    splat,
    store,
)
from biowarp.multiple.library import CERTAIN, LARGEST_WEIGHT, WEIGHT_BITS
from biowarp.multiple.pairs.steps import CLASSES

Entries = NDArray[np.uint32]

LANES = VECTOR_BYTES // 4

_ENTRY = 0xFFFFFFFF
_AT_ONCE = 4


@helper
def _split(entry: int) -> tuple[Any, Any]:
    """The partner and the weight."""
    return (np.int64(entry) & _ENTRY) >> WEIGHT_BITS, np.int64(entry) & LARGEST_WEIGHT


@kernel
def count_partners(matches: Int64s, counts: Int64s) -> None:
    for match in matches:
        counts[np.uint64(match >> 32)] += 1
        counts[(match & _ENTRY) >> WEIGHT_BITS] += 1


@kernel
def counts_to_places(counts: Int64s, starts: Int64s) -> None:
    """From each share's partners of each residue to where the share writes them."""
    place = 0
    for residue in range(counts.shape[1]):
        for share in range(counts.shape[0]):
            counts[share, residue], place = place, place + counts[share, residue]
        starts[residue + 1] = place


@kernel
def place_partners(matches: Int64s, places: Int64s, entries: Entries) -> None:
    for match in matches:
        first, second = np.uint64(match >> 32), (match & _ENTRY) >> WEIGHT_BITS
        entries[np.uint64(places[first])] = match & _ENTRY
        entries[np.uint64(places[second])] = match >> 32 << WEIGHT_BITS | match & LARGEST_WEIGHT
        places[first] += 1
        places[second] += 1


@helper
def _add_entry(entry: int, factors: Any, totals: Entries) -> None:
    partner, weight = _split(entry)
    product = multiply(factors, splat(totals, weight))
    store(totals, partner * LANES, add(load(totals, partner * LANES), product))


@helper
def _add_row_end(
    entries: Entries, start: int, stop: int, bound: int, factors: Any, totals: Entries
) -> None:
    """Add the entries from `bound` up, and perhaps a few before, which saves branches."""
    while stop - start >= _AT_ONCE:
        stop -= _AT_ONCE
        for place in range(_AT_ONCE):
            _add_entry(entries[np.uint64(stop + place)], factors, totals)
        if entries[np.uint64(stop)] < bound:
            return
    while stop > start:
        stop -= 1
        _add_entry(entries[np.uint64(stop)], factors, totals)


@kernel
def relax_rows(
    starts: Int64s,
    entries: Entries,
    offsets: Int64s,
    owners: Int32s,
    through: Int32s,
    own: Int32s,
    least: Int32s,
    divisor: Int32s,
    first: int,
    stop: int,
    totals: Entries,
    factors: Entries,
    slots: Entries,
    middles: Entries,
    matches: Int64s,
) -> tuple[int, int]:
    """Do rows while `matches` is sure to hold them. Returns the next row and the matches' number.

    Neighbouring rows have most middle residues in common, so each takes a lane of one vector.
    `totals` has a vector for each residue. `factors` has one for each of `middles`, and `slots`
    leads from a residue to its place there, if it has one. All are scratch of any content.
    """
    count, zero = 0, splat(totals, 0)
    for partner in range(offsets[owners[first] + 1], len(owners)):
        store(totals, partner * LANES, zero)
    while first < stop:
        sequence = np.uint32(owners[first])
        later = offsets[sequence + 1]
        lanes, middle_count = min(min(stop, later) - first, LANES), 0
        if count + lanes * (len(owners) - later) > len(matches):
            break
        for lane in range(lanes):
            for entry in entries[starts[first + lane] : starts[first + lane + 1]]:
                middle, weight = _split(entry)
                other = np.uint32(owners[middle])
                totals[middle * LANES + lane] += own[sequence, other] * CERTAIN * weight
                if through[other]:
                    slot = slots[middle] & _ENTRY
                    if slot >= middle_count or middles[slot] != middle:
                        slot, middle_count = middle_count, middle_count + 1
                        slots[middle], middles[slot] = slot, middle
                        store(factors, slot * LANES, zero)
                    factors[slot * LANES + lane] = through[other] * weight
        for slot in range(middle_count):
            start, end = starts[middles[slot]], starts[np.int64(middles[slot]) + 1]
            of_lanes = load(factors, slot * LANES)
            _add_row_end(entries, start, end, later << WEIGHT_BITS, of_lanes, totals)
        for other_sequence in range(sequence + 1, len(offsets) - 1):
            enough = splat(totals, least[sequence, other_sequence])
            by = np.uint32(divisor[sequence, other_sequence])
            for partner in range(offsets[other_sequence], offsets[other_sequence + 1]):
                kept = lanes_at_least(load(totals, partner * LANES), enough)
                while kept:
                    lane = lowest_bit(kept)
                    kept &= kept - 1
                    quotient = np.int64(totals[np.uint64(partner * LANES + lane)] // by)
                    pair = first + lane << 32 | partner << WEIGHT_BITS
                    matches[np.uint64(count)] = pair | min(quotient, LARGEST_WEIGHT)
                    count += 1
                store(totals, partner * LANES, zero)
        first += lanes
    return first, count


@kernel
def sum_agreement(
    starts: Int64s,
    entries: Entries,
    owners: Int32s,
    classes: Bytes,
    first: int,
    stop: int,
    sums: Int64s,
) -> None:
    """Add these residues' entries with later sequences to sums[sequence, other]."""
    for residue in range(first, stop):
        of_sequence = sums[owners[residue]]
        for place in range(starts[residue + 1] - 1, starts[residue] - 1, -1):
            partner, weight = _split(entries[np.uint64(place)])
            if partner < residue:
                break
            other = np.uint64(owners[partner])
            of_sequence[other, 0] += weight * weight
            of_sequence[other, 1] += weight * (classes[partner] == classes[residue])


@kernel
def sum_neighbours(
    starts: Int64s,
    entries: Entries,
    owners: Int32s,
    classes: Bytes,
    votes: Int32s,
    first: int,
    stop: int,
    following: Bytes,
    sums: Int32s,
) -> None:
    """`following` is zero before and after, and one longer than the family."""
    for residue in range(first, stop):
        of_sequence, of_residue = votes[owners[residue]], sums[residue]
        continues = residue + 1 < len(owners) and owners[residue + 1] == owners[residue]
        next_row = entries[starts[residue + 1] : starts[residue + 1 + continues]]
        for entry in next_row:
            partner, weight = _split(entry)
            if owners[partner - 1] == owners[partner]:
                following[partner] = weight
        continued = 0
        for entry in entries[starts[residue] : starts[residue + 1]]:
            partner, weight = _split(entry)
            vote = of_sequence[np.uint64(owners[partner])]
            of_residue[classes[partner]] += vote * weight
            continued += vote * min(weight, following[partner + 1])
        of_residue[CLASSES] = continued
        for entry in next_row:
            following[entry >> WEIGHT_BITS] = 0
