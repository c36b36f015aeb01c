"""Which files hold the reads of which sample."""

from dataclasses import dataclass

from biowarp.errors import OptionError
from biowarp.files.input import FilePath, Readable

Source = FilePath | Readable
"""A path, "-" for standard input, or an open binary file."""


@dataclass(frozen=True)
class Library:
    """Two files of mates, or one file of interleaved pairs or of single reads."""

    first: Source
    second: Source | None = None
    interleaved: bool | None = None
    """For one file. None tells from whether its first two names pair."""

    def __post_init__(self) -> None:
        if self.interleaved and self.second is not None:
            raise OptionError("interleaved reads come in one file, so give no second one")

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.first,) if self.second is None else (self.first, self.second)


@dataclass(frozen=True)
class Sample:
    name: str
    libraries: tuple[Library, ...]
