"""SEG, which finds regions of low complexity (Wootton and Federhen 1993, 1996).

A window whose letters have low entropy triggers a region. The region spreads over neighbouring
windows of fairly low entropy, and is then trimmed to the part whose composition is least probable.
The settings are those of BLAST. Only the 20 standard amino acids count towards a composition.
"""

import math

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.sequences import alphabet
from biowarp.sequences.sequence_set import SequenceSet

WINDOW = 12
TRIGGER_BITS = 2.2
EXTENSION_BITS = 2.5

_MAX_AMBIGUOUS = 2  # a window with more non-standard letters is in no region
_MAX_TRIMMED = 49  # residues that trimming may take from both ends together

_TRIGGERS, _EXTENDS, _COMPLEX = range(3)

_UNKNOWN = alphabet.UNKNOWN
_KINDS = len(alphabet.STANDARD_AMINO_ACIDS)
_IS_STANDARD = np.array([letter in alphabet.STANDARD_AMINO_ACIDS for letter in alphabet.LETTERS])

# All logarithms are in fixed point, so that running sums never drift.
_ONE = 1 << 28
_COUNT_BITS = np.array([round(n * math.log2(max(n, 1)) * _ONE) for n in range(WINDOW + 2)])


def mask_low_complexity(sequences: SequenceSet) -> Bytes:
    """A copy of the residues with X in every region of low complexity."""
    residues = np.require(sequences.residues, np.uint8, ["C", "W"])
    masked = residues.copy()
    size = max(int(sequences.lengths.max(initial=0)), _KINDS) + 1
    _mask_sequences(
        residues,
        np.require(sequences.offsets, np.int64, ["C", "W"]),
        _logarithms(size),
        np.empty(size, np.uint8),
        np.empty((size, 2), np.int64),
        np.zeros(alphabet.SIZE, np.int64),
        np.zeros(size, np.int64),
        masked,
    )
    return masked


def _logarithms(size: int) -> Int64s:
    """ln n in millionths, such that they add up to ln n! rounded to six decimals.

    BLAST holds ln n! to that precision, which decides between equally probable compositions.
    """
    log_factorials = np.cumsum(np.log(np.arange(size).clip(min=1)))
    return np.asarray(np.diff(np.rint(log_factorials * 1e6), prepend=0), np.int64)


@kernel
def _mask_sequences(
    residues: Bytes,
    offsets: Int64s,
    logs: Int64s,
    grades: Bytes,
    stretches: Int64s,
    counts: Int64s,
    ties: Int64s,
    masked: Bytes,
) -> None:
    """`logs[n]` is ln n. `counts` and `ties` are scratch space that is zero between uses.

    `stretches` is a stack of ranges still to search. No two of them start at the same residue.
    """
    for index in range(len(offsets) - 1):
        origin = offsets[index]
        sequence = residues[origin : offsets[index + 1]]
        _grade_windows(sequence, counts, grades)
        stretches[0, 0] = 0
        stretches[0, 1] = len(sequence)
        waiting = 1
        while waiting:
            waiting -= 1
            window = earliest = stretches[waiting, 0]
            latest = stretches[waiting, 1] - WINDOW
            while window <= latest:
                if grades[window] != _TRIGGERS:
                    window += 1
                    continue
                first = last = window
                while first > earliest and grades[first - 1] != _COMPLEX:
                    first -= 1
                while last < latest and grades[last + 1] != _COMPLEX:
                    last += 1
                start, stop = _least_probable(sequence, first, last + WINDOW, logs, counts, ties)
                for position in range(origin + start, origin + stop):
                    masked[position] = _UNKNOWN
                if window + WINDOW <= start:
                    # The trigger was trimmed off, so it marks a region of its own.
                    stretches[waiting, 0] = first
                    stretches[waiting, 1] = start
                    waiting += 1
                window = earliest = min(last + 1, stop)


@helper
def _grade_windows(sequence: Bytes, counts: Int64s, grades: Bytes) -> None:
    """Grade each window, by where it starts.

    With n letters in all, n times the entropy is n log n less the sum of c log c over the counts.
    """
    standard = 0
    count_bits = 0
    for start in range(1 - WINDOW, len(sequence)):
        end = start + WINDOW - 1
        if end < len(sequence):
            letter = sequence[end]
            if _IS_STANDARD[letter]:
                count_bits += _COUNT_BITS[counts[letter] + 1] - _COUNT_BITS[counts[letter]]
                counts[letter] += 1
                standard += 1
        if start < 0:
            continue
        bits = _COUNT_BITS[standard] - count_bits
        if standard < WINDOW - _MAX_AMBIGUOUS or bits > standard * (EXTENSION_BITS * _ONE):
            grades[start] = _COMPLEX
        else:
            grades[start] = _EXTENDS if bits > standard * (TRIGGER_BITS * _ONE) else _TRIGGERS
        letter = sequence[start]
        if _IS_STANDARD[letter]:
            count_bits += _COUNT_BITS[counts[letter] - 1] - _COUNT_BITS[counts[letter]]
            counts[letter] -= 1
            standard -= 1


@helper
def _least_probable(
    sequence: Bytes, start: int, stop: int, logs: Int64s, counts: Int64s, ties: Int64s
) -> tuple[int, int]:
    """The part of start:stop with the least probable composition: the longest, then the first."""
    shortest = max(2, stop - start - _MAX_TRIMMED)
    best_start, best_stop, lowest = start, stop, 0
    ties[0] = _KINDS
    log_probability = 0
    right = start
    for left in range(start, stop - shortest + 1):
        while right < stop:
            log_probability += _add(sequence[right], right - left, logs, counts, ties)
            right += 1
        while right - left >= shortest:
            if log_probability < lowest or (
                log_probability == lowest and right - left > best_stop - best_start
            ):
                best_start, best_stop, lowest = left, right, log_probability
            log_probability += _remove(sequence[right - 1], right - left, logs, counts, ties)
            right -= 1
        log_probability += _remove(sequence[left], right - left, logs, counts, ties)
    for letter in range(len(counts)):
        ties[counts[letter]] = 0
        counts[letter] = 0
    return best_start, best_stop


@helper
def _add(letter: int, length: int, logs: Int64s, counts: Int64s, ties: Int64s) -> int:
    """Add a letter to a part of this length, and return the change in its log probability.

    The probability is (length! / product of counts!) (20! / product of ties!) / 20^length, where
    ties[c] is the number of amino acids that occur c times.
    """
    change: int = logs[length + 1] - logs[_KINDS]
    if _IS_STANDARD[letter]:
        count = counts[letter]
        counts[letter] = count + 1
        ties[count + 1] += 1
        change += logs[ties[count]] - logs[ties[count + 1]] - logs[count + 1]
        ties[count] -= 1
    return change


@helper
def _remove(letter: int, length: int, logs: Int64s, counts: Int64s, ties: Int64s) -> int:
    """The reverse of `_add`."""
    change: int = logs[_KINDS] - logs[length]
    if _IS_STANDARD[letter]:
        count = counts[letter]
        counts[letter] = count - 1
        ties[count - 1] += 1
        change += logs[ties[count]] - logs[ties[count - 1]] + logs[count]
        ties[count] -= 1
    return change
