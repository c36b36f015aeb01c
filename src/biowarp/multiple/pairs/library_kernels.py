"""Building and reading libraries on the CPU.

A match is an int64: a << 32 | b << WEIGHT_BITS | weight, with a < b. In a list of matches, each
residue meets its partners in rising order, so that compressed rows need no sort.
"""

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import lane_count, lanes_at_least, load, lowest_bit, splat, store
from biowarp.multiple.library import CERTAIN, LARGEST_WEIGHT, WEIGHT_BITS
from biowarp.multiple.pairs.steps import CLASSES

Entries = NDArray[np.uint32]

_ENTRY = 0xFFFFFFFF
_AT_ONCE = 8


@helper
def _split(entry: int) -> tuple[int, int]:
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
def _add_row_end(
    entries: Entries, start: int, stop: int, bound: int, factor: int, totals: Entries
) -> None:
    """Add the entries from `bound` up, and perhaps a few before, which saves branches."""
    while stop - start >= _AT_ONCE:
        stop -= _AT_ONCE
        for place in range(_AT_ONCE):
            partner, weight = _split(entries[np.uint64(stop + place)])
            totals[partner] += factor * weight
        if entries[np.uint64(stop)] < bound:
            return
    while stop > start:
        stop -= 1
        partner, weight = _split(entries[np.uint64(stop)])
        totals[partner] += factor * weight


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
    matches: Int64s,
) -> tuple[int, int]:
    """Do rows while `matches` is sure to hold them. Returns the next row and the matches' number.

    `totals` is a vector longer than the family, and is kept zero after the row's sequence.
    """
    count, lanes = 0, lane_count(totals)
    for residue in range(first, stop):
        sequence = owners[residue]
        later = offsets[sequence + 1]
        if count + len(owners) - later > len(matches):
            return residue, count
        for place in range(starts[residue], starts[residue + 1]):
            middle, weight = _split(entries[place])
            if middle >= later:
                totals[middle] += own[sequence, owners[middle]] * CERTAIN * weight
            factor = through[owners[middle]] * weight
            if factor:
                start, end = starts[middle], starts[middle + 1]
                _add_row_end(entries, start, end, later << WEIGHT_BITS, factor, totals)
        for other in range(sequence + 1, len(offsets) - 1):
            enough, end = splat(totals, least[sequence, other]), offsets[other + 1]
            for block in range(offsets[other], end, lanes):
                kept = lanes_at_least(load(totals, block), enough)
                kept &= (1 << min(end - block, lanes)) - 1
                while kept:
                    partner = block + lowest_bit(kept)
                    kept &= kept - 1
                    quotient = totals[partner] // np.uint32(divisor[sequence, other])
                    new = min(np.int64(quotient), LARGEST_WEIGHT)
                    matches[count] = residue << 32 | partner << WEIGHT_BITS | new
                    count += 1
        for block in range(later, len(owners), lanes):
            store(totals, block, splat(totals, 0))
    return stop, count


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
            of_sequence[other, 0] += weight
            of_sequence[other, 1] += weight * weight
            of_sequence[other, 2] += weight * (classes[partner] == classes[residue])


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
