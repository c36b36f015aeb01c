"""Rows of probabilities as text. Python's own formatting would take longer than the inference."""

import math
from collections.abc import Iterable

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int64s, offsets_of
from biowarp.compute.jit import helper, kernel

_DIGITS = 15
_LONGEST_NUMBER = _DIGITS + 8
_LEAST_PLAIN_EXPONENT = -4
_LARGEST_POWER = 300
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_LARGEST_POWER + 1)])
_ZERO, _POINT, _MINUS, _E = b"0.-e"


def number(value: float) -> str:
    return repr(float(f"{value:.{_DIGITS}g}") + 0.0)  # the sum drops the sign of -0.0


class RowTemplate:
    """Each number has a fixed text before it."""

    def __init__(self, before: Iterable[str]) -> None:
        texts = [encoded(text) for text in before]
        self._texts = np.frombuffer(b"".join(texts), np.uint8)
        self._starts = offsets_of(np.array(list(map(len, texts)), np.int64))
        self._row = np.empty(len(self._texts) + len(texts) * _LONGEST_NUMBER, np.uint8)

    def filled(self, probabilities: Floats) -> bytes:
        """Each is from 0 to about 1."""
        values = np.array(probabilities, np.float64)  # one type, so that one kernel serves
        length = _fill(self._texts, self._starts, values, _POWERS_OF_TEN, self._row)
        return self._row[:length].tobytes()


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


@kernel
def _fill(texts: Bytes, starts: Int64s, values: Floats, powers: Floats, row: Bytes) -> int:
    end = 0
    for place in range(len(values)):
        for at in range(starts[place], starts[place + 1]):
            row[end] = texts[at]
            end += 1
        end = _put_probability(values[place], powers, row, end)
    return end


@helper
def _put_probability(value: float, powers: Floats, row: Bytes, end: int) -> int:
    if not 0 < value < 10:
        row[end], row[end + 1], row[end + 2] = _ZERO, _POINT, _ZERO
        return end + 3
    exponent = min(math.floor(math.log10(value)), 0)
    power = _DIGITS - 1 - exponent
    first_power = min(power, _LARGEST_POWER)  # the whole power may be more than a double holds
    digits, count = round(value * powers[first_power] * powers[power - first_power]), _DIGITS
    if digits >= 10**_DIGITS:
        digits, exponent = digits // 10, exponent + 1
    elif digits < 10 ** (_DIGITS - 1):  # the logarithm was rounded up
        count, exponent = count - 1, exponent - 1
    while count > 2 - min(-exponent, 1) and digits % 10 == 0:
        digits, count = digits // 10, count - 1
    is_plain = exponent >= _LEAST_PLAIN_EXPONENT
    if is_plain:
        count -= exponent  # the leading zeros
    end = _put_digits(digits, count, row, end + 1)
    row[end - count - 1], row[end - count] = row[end - count], _POINT
    if count == 1:
        end -= 1
    if is_plain:
        return end
    row[end], row[end + 1] = _E, _MINUS
    return _put_digits(-exponent, 3 if exponent <= -100 else 2, row, end + 2)


@helper
def _put_digits(whole: int, count: int, row: Bytes, end: int) -> int:
    rest, ten = np.uint64(whole), np.uint64(10)
    for at in range(end + count - 1, end - 1, -1):
        row[at] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return end + count
