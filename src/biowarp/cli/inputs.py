"""The sequence files that a command is given."""

from collections.abc import Iterable
from pathlib import Path

from biowarp.files.input import is_standard_stream


def as_sources(names: Iterable[str]) -> list[str | Path]:
    """As a Path, a mistyped file name cannot pass for a sequence."""
    return [name if is_standard_stream(name) else Path(name) for name in names]
