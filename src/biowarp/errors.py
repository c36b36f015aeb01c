"""The failures and warnings that callers can expect. Each also extends the fitting built-in."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


class BiowarpError(Exception):
    """An expected failure. Its message names the cause and, where there is one, the remedy."""


class InputError(BiowarpError, ValueError):
    """An input file or sequence cannot be read, or is not what the job needs."""


class ImpossibleEvidenceError(InputError):
    """The model gives the evidence a probability of 0."""


class OptionError(BiowarpError, ValueError):
    """An option has a value that it does not allow."""


class OutputError(BiowarpError, OSError):
    """The output cannot be written."""


class DeviceError(BiowarpError, RuntimeError):
    """A device that was asked for cannot be used."""


class MemoryLimitError(BiowarpError, MemoryError):
    """The work needs more host or GPU memory than there is."""


class BiowarpWarning(UserWarning):
    """The job goes on, but the user should know something about its input or its result."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def checked_count(
    name: str, value: Any, least: int, most: int = (1 << 63) - 1, *, floats: bool = True
) -> int:
    """With `floats`, one such as 1e6 will do."""
    is_whole = isinstance(value, Integral) or (
        floats and isinstance(value, float) and value.is_integer()
    )
    if isinstance(value, bool) or not is_whole or not least <= value <= most:
        raise OptionError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)
