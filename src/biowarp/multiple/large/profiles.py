"""Profile HMMs from counts."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Singles, aligned_empty, offsets_of
from biowarp.compute.jit import kernel
from biowarp.multiple.large.counts import (
    BEGUN,
    ENDED,
    EXTENDED,
    LETTERS,
    OPENED,
    RESUMED,
    SKIPPED,
    STAYED,
)
from biowarp.multiple.large.layout import (
    CARRIES,
    EXTEND,
    FIRST,
    LANES,
    LAST,
    MOVES,
    OPEN,
    REACH,
    RESUME,
    SKIP,
    SKIP_MORE,
    STAY,
    Models,
)
from biowarp.multiple.large.pool import Pool

_UNKNOWN_ODDS = 0.9
_NEGLIGIBLE = 2.0**-50  # smaller factors would lead to denormal numbers, which are slow


class Prior(NamedTuple):
    letters: float
    """How many sequences the replacement matrix is worth."""
    moves: float
    """How many sequences the next two are worth."""
    open: float
    extend: float
    elsewhere: float
    """The weight of beginning, or of ending, in any column, beside 1 for those seen."""
    bonus: float = 1.0
    """A factor on every match. Adding to an alignment raises it, to favour the old columns."""


def build_models(
    pool: Pool, counts: Singles, scales: Floats, shared: Singles, widths: Int32s, prior: Prior
) -> Models:
    """Group g is modelled on scales[g] * counts[g] + shared, in its first widths[g] columns."""
    known = pool.alphabet.known
    depths = -(-widths // LANES)
    starts = offsets_of(2 * LANES * (depths * (MOVES + known + 1) + CARRIES))
    numbers = aligned_empty(starts[-1], np.float32)
    replacement = np.ascontiguousarray(pool.alphabet.replacement / pool.alphabet.background)

    def build(part: slice) -> None:
        columns = np.empty((counts.shape[1] + LANES, MOVES + known + 1))
        seen = np.empty(counts.shape[2])
        for group in range(part.start, part.stop):
            own, width = counts[group], widths[group]
            _estimate(
                own, scales[group], shared, width, pool.alphabet.background, replacement, prior,
                seen, columns,
            )  # fmt: skip
            _lay_out(columns, depths[group], numbers[starts[group] : starts[group + 1]])

    pool.workers.run(build, pool.tasks(widths * (known * known + 200)))
    return Models(numbers, starts, depths)


@kernel
def _estimate(
    counts: Singles,
    scale: float,
    shared: Singles,
    width: int,
    background: Floats,
    replacement_odds: Floats,
    prior: Prior,
    seen: Floats,
    columns: Floats,
) -> None:
    """Each column's moves, then its odds. Columns that fill the last stripes get zeros."""
    known, sequences, skipping = len(background), 1e-6, 0.0
    for column in range(width):
        sequences += scale * counts[column, BEGUN] + shared[column, BEGUN]
    for column in range(width + LANES):
        out = columns[column]
        for field in range(len(out)):
            out[field] = 0
        if column >= width:
            continue
        for field in range(len(seen)):
            seen[field] = scale * counts[column, field] + shared[column, field]
        out[FIRST] = seen[BEGUN] / sequences + prior.elsewhere / width
        out[LAST] = seen[ENDED] / sequences + prior.elsewhere / width
        gaps, longer = prior.moves * prior.open, prior.moves * prior.extend
        matched = seen[STAYED] + seen[OPENED] + seen[SKIPPED] + prior.moves
        out[STAY] = (seen[STAYED] + prior.moves - 2 * gaps) / matched
        out[EXTEND] = (seen[EXTENDED] + longer) / (seen[EXTENDED] + seen[OPENED] + prior.moves)
        out[OPEN] = (seen[OPENED] + gaps) / matched * (1 - out[EXTEND])
        out[SKIP] = (seen[SKIPPED] + gaps) / matched
        out[RESUME] = (seen[RESUMED] + prior.moves - longer) / (skipping + prior.moves)
        out[SKIP_MORE] = 1 - out[RESUME]
        skipping += seen[SKIPPED] - seen[RESUMED]
        residues = 1e-3
        for letter in range(known):
            residues += seen[LETTERS + letter]
            for other in range(known):
                out[MOVES + other] += seen[LETTERS + letter] * replacement_odds[letter, other]
        for letter in range(known):
            expected = prior.letters * (out[MOVES + letter] + 1e-3) / residues
            odds = seen[LETTERS + letter] / background[letter] + expected
            out[MOVES + letter] = prior.bonus * odds / (residues + prior.letters)
        out[MOVES + known] = prior.bonus * _UNKNOWN_ODDS


@kernel
def _lay_out(columns: Floats, depth: int, model: Singles) -> None:
    width = depth * LANES
    for mirrored in range(2):
        moves = mirrored * (len(model) // 2)
        carries = moves + width * MOVES
        for lane in range(LANES):
            through = 1.0
            for step in range(depth):
                column = lane * depth + step
                own = behind = column
                if mirrored:  # the moves behind a column become those before it
                    own = width - 1 - column
                    behind = max(own - 1, 0)
                at = moves + step * MOVES * LANES + lane
                model[at + FIRST * LANES] = columns[own, LAST if mirrored else FIRST]
                model[at + LAST * LANES] = columns[own, FIRST if mirrored else LAST]
                for move in range(STAY, EXTEND + 1):
                    model[at + move * LANES] = columns[behind, move]
                resume = columns[behind, SKIP if mirrored else RESUME]
                model[at + SKIP * LANES] = columns[behind, RESUME if mirrored else SKIP]
                model[at + SKIP_MORE * LANES] = columns[behind, SKIP_MORE]
                model[at + RESUME * LANES] = resume
                model[at + REACH * LANES] = resume * through
                through *= columns[behind, SKIP_MORE]
                through *= through > _NEGLIGIBLE
                at = carries + (CARRIES + step) * LANES + lane
                for letter in range(columns.shape[1] - MOVES):
                    model[at + letter * width] = columns[own, MOVES + letter]
            for level in range(CARRIES):
                at = carries + level * LANES + lane
                model[at] = through
                through *= model[at - (1 << level)] if lane >= 1 << level else 0.0
                through *= through > _NEGLIGIBLE
