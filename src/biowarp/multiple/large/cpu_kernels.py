"""Sequences against profile HMMs: forward, backward, and the chain of most expected matches.

An alignment weighs the product of its matches' odds and its moves' weights (see layout.py).
Residues before its first or after its last match cost FLANK once. It may also JUMP from any
match to any column of any later residue. That pays for long gaps, and it keeps all the numbers of
a row within the range of a float, since none falls far below the sum of all earlier matches.

A sequence longer than the profile may also be unrelated, which weighs 1 for each extra residue.
That outweighs its chance alignments, whose long insertions would widen the whole alignment.
"""

import math

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Singles
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import lowest_bit
from biowarp.multiple.large.layout import (
    CANDIDATE_FIELDS,
    CARRIES,
    COLUMN,
    EXTEND,
    FIRST,
    FLANK,
    INSERTION_COST,
    JUMP,
    LANES,
    LAST,
    LEAST_PROBABILITY,
    MOST_CANDIDATES,
    MOVES,
    NEXT,
    OPEN,
    REACH,
    RESCALE_BITS,
    RESUME,
    ROW,
    SKIP,
    SKIP_MORE,
    STAY,
    SURE,
    SURENESS,
    UNPLACED,
)
from biowarp.multiple.large.stripes import (
    accumulate,
    add,
    add_product,
    lanes_above,
    load,
    load_halves,
    multiply,
    shift_up,
    splat,
    store,
    store_mirrored_halves,
    total,
)

_ZERO, _ONE, _FLANK = np.float32(0), np.float32(1), np.float32(FLANK)
_LARGE, _SHRINK = np.float32(2.0**RESCALE_BITS), np.float32(2.0**-RESCALE_BITS)
_NO_CANDIDATE, _CANDIDATE_BITS = 0, 0xFFFFFFFF


@kernel
def place(
    letters: Bytes,
    offsets: Int64s,
    members: Int32s,
    groups: Int32s,
    models: Singles,
    model_starts: Int64s,
    depths: Int32s,
    state: Singles,
    forward: NDArray[np.uint16],
    rescales: Int32s,
    candidates: Int32s,
    chains: Int64s,
    places: Int32s,
    sureness: Bytes,
) -> None:
    """Give the residues of `members` their `places` and `sureness`. The rest is scratch space.

    `state` holds, for each column, the weight that leaves it for the next column's match and the
    weight that inserts behind it. Skips that cross into a stripe are only known when a row ends, so
    they wait in `carry` and are added as the next row reads the state. `matched` sums all matches
    so far, and `ended` all whole alignments. Both passes count their divisions by _LARGE.
    """
    for member in members:
        group = groups[member]
        depth, model = depths[group], model_starts[group]
        width = depth * LANES
        start, length = offsets[member], offsets[member + 1] - offsets[member]
        jump = np.float32(JUMP / (width * length))
        likelihood, final_rescales, found = _ONE, 0, _NO_CANDIDATE + 1
        for at in range(width + 1):
            chains[at] = _NO_CANDIDATE
        for backward in range(2):
            moves = (model + model_starts[group + backward]) // 2
            carries = moves + width * MOVES
            for at in range(2 * width):
                state[at] = 0
            begin, matched, rescaled, carry = _ONE, _ZERO, 0, splat(_ZERO)
            ended = np.float32(max(length - width, 0))
            for step in range(length):
                row = length - 1 - step if backward else step
                odds = carries + CARRIES * LANES + letters[start + row] * width
                scale = 1.0
                if backward:
                    bits = RESCALE_BITS * (rescales[row] + rescaled - final_rescales)
                    scale = math.ldexp(1.0, bits) / np.float64(likelihood)
                else:
                    rescales[row] = rescaled
                least = splat(min(LEAST_PROBABILITY / scale, 1e38))
                begins, jumps = splat(begin), splat(matched * jump)
                reach = load(models, carries - (MOVES - REACH) * LANES)
                diagonal = shift_up(add_product(load(state, 2 * (width - LANES)), reach, carry))
                skipping = sums = ends = splat(_ZERO)
                first_of_row = found
                for at in range(0, width, LANES):
                    here = moves + at * MOVES
                    first = load(models, here + FIRST * LANES)
                    entering = add(diagonal, add_product(jumps, first, begins))
                    reach = load(models, here + REACH * LANES)
                    diagonal = add_product(load(state, 2 * at), reach, carry)
                    match = multiply(entering, load(models, odds + at))
                    inserting = load(state, 2 * at + LANES)
                    leaving = add_product(inserting, load(models, here + STAY * LANES), match)
                    leaving = add_product(leaving, load(models, here + RESUME * LANES), skipping)
                    store(state, 2 * at, leaving)
                    opened = multiply(load(models, here + OPEN * LANES), match)
                    inserting = add_product(opened, load(models, here + EXTEND * LANES), inserting)
                    store(state, 2 * at + LANES, inserting)
                    skipped = multiply(load(models, here + SKIP * LANES), match)
                    skipping = add_product(
                        skipped, load(models, here + SKIP_MORE * LANES), skipping
                    )
                    sums = add(sums, match)
                    if not backward:
                        ends = add_product(ends, load(models, here + LAST * LANES), match)
                        store_mirrored_halves(forward, (row + 1) * width - LANES - at, match)
                        continue
                    both = multiply(entering, load_halves(forward, row * width + at))
                    lanes = lanes_above(both, least)
                    if lanes:
                        store(state, 2 * width, both)
                        while lanes and found < first_of_row + MOST_CANDIDATES:
                            lane, new = lowest_bit(lanes), found * CANDIDATE_FIELDS
                            probability = min(state[2 * width + lane] * scale, 1.0)
                            candidates[new + ROW] = row
                            candidates[new + COLUMN] = lane * depth + at // LANES
                            candidates[new + SURENESS] = int(probability * SURE)
                            lanes, found = lanes & (lanes - 1), found + 1
                _extend_chains(candidates, first_of_row, found, step, chains, width)
                carry = shift_up(accumulate(models, carries, skipping))
                matched += total(sums)
                ended += total(ends) * (_FLANK if step < length - 1 else _ONE)
                begin = _FLANK if step == 0 else begin
                if matched > _LARGE:
                    rescaled += 1
                    matched, ended = matched * _SHRINK, ended * _SHRINK
                    begin = begin * _SHRINK if rescaled < 4 else _ZERO
                    carry = multiply(carry, splat(_SHRINK))
                    for at in range(0, 2 * width, LANES):
                        store(state, at, multiply(load(state, at), splat(_SHRINK)))
            if not backward:
                likelihood, final_rescales = ended, rescaled
        for residue in range(start, start + length):
            places[residue], sureness[residue] = UNPLACED, 0
        link = (chains[0] & _CANDIDATE_BITS) * CANDIDATE_FIELDS
        while link != _NO_CANDIDATE:
            residue = start + candidates[link + ROW]
            places[residue] = width - 1 - candidates[link + COLUMN]
            sureness[residue] = candidates[link + SURENESS]
            link = candidates[link + NEXT] * CANDIDATE_FIELDS


@helper
def _extend_chains(
    candidates: Int32s, first: int, stop: int, step: int, chains: Int64s, width: int
) -> None:
    """Add one row's candidates, none of which may follow another.

    A chain is gain << 32 | its latest candidate, and chains[0] is the best so far. Then comes a
    Fenwick tree over the columns, where each gain is raised by the cost of inserting all rows so
    far, so that early and late chains compare. Behind that is room for the new ones.
    """
    for candidate in range(first, stop):
        at = candidate * CANDIDATE_FIELDS
        best, column = (INSERTION_COST * step) << 32, candidates[at + COLUMN]
        while column:
            best = max(best, chains[column])
            column &= column - 1
        candidates[at + NEXT] = best & _CANDIDATE_BITS
        gain = (best >> 32) - INSERTION_COST * step + candidates[at + SURENESS]
        chains[0] = max(chains[0], gain << 32 | candidate)
        raised = gain + INSERTION_COST * (step + 1)
        chains[width + 1 + candidate - first] = raised << 32 | candidate
    for candidate in range(first, stop):
        column = candidates[candidate * CANDIDATE_FIELDS + COLUMN] + 1
        chain = chains[width + 1 + candidate - first]
        while column <= width:
            chains[column] = max(chains[column], chain)
            column += column & -column
