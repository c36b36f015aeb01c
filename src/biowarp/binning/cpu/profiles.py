"""Count the q-mers of groups, and hand their bins back to their fragments."""

from biowarp.binning.cpu.joining import depth_of
from biowarp.binning.cpu.seeds import LOW_HALF, scrambled, window
from biowarp.binning.layout import (
    DEPTH_UNIT,
    NO_GROUP,
    PROFILE_DEPTH,
    PROFILE_WORDS,
    SET_ASIDE,
    TALLY_DEPTH,
    Q,
)
from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import atomic_add, item, on_stack, shift_right

_QMERS_PER_WINDOW = 32 - Q + 1


@helper
def is_sampled(piece: int, mass: int, depth: int) -> bool:
    """Whether a piece is among those that leave its group about so deep."""
    return shift_right(scrambled(piece + 1), 48) * depth_of(mass) < depth * DEPTH_UNIT << 16


@kernel
def tally_samples(
    start: int, stop: int, labels: Int32s, masses: Int64s, sample_starts: Int32s, tallies: Int64s
) -> None:
    """For pieces."""
    sample = 0
    for piece in range(start, stop):
        group = item(labels, piece)
        if group != SET_ASIDE and is_sampled(piece, item(masses, group), TALLY_DEPTH):
            while piece >= item(sample_starts, sample + 1):
                sample += 1
            atomic_add(tallies, group, 1 << 16 * (sample & 3))


@kernel
def profile_groups(
    start: int,
    stop: int,
    words: Int64s,
    lengths: Bytes,
    labels: Int32s,
    first_group: int,
    groups: int,
    masses: Int64s,
    sample_starts: Int32s,
    samples: int,
    columns: Bytes,
    rows: Int64s,
) -> None:
    """For pieces. A group's row is its q-mer counts, two to a word, then its bases by sample."""
    own = on_stack(PROFILE_WORDS)
    sample = 0
    for piece in range(start, stop):
        group = item(labels, piece) - first_group
        if not 0 <= group < groups:
            continue
        while piece >= item(sample_starts, sample + 1):
            sample += 1
        row, length = group * (PROFILE_WORDS + samples), item(lengths, piece)
        atomic_add(rows, row + PROFILE_WORDS + sample, length)
        if not is_sampled(piece, item(masses, group), PROFILE_DEPTH):
            continue
        for index in range(PROFILE_WORDS):
            own[index] = 0
        for first in range(0, length - Q + 1, _QMERS_PER_WINDOW):
            bases = window(words, piece, first)
            for _ in range(min(length - Q + 1 - first, _QMERS_PER_WINDOW)):
                column = item(columns, bases & (4**Q - 1))
                own[column >> 1] += 1 << 32 * (column & 1)
                bases >>= 2
        for index in range(PROFILE_WORDS):
            if own[index]:
                atomic_add(rows, row + index, own[index])


@kernel
def place_fragments(
    start: int, stop: int, fragment_starts: Int32s, labels: Int32s, ballots: Int64s, bins: Int32s
) -> None:
    """For fragments. Each takes the low half of its groups' highest ballot, or NO_GROUP."""
    for fragment in range(start, stop):
        best = -1
        for piece in range(item(fragment_starts, fragment), item(fragment_starts, fragment + 1)):
            if item(labels, piece) != SET_ASIDE:
                best = max(best, item(ballots, item(labels, piece)))
        bins[fragment] = best & LOW_HALF if best >= 0 else NO_GROUP
