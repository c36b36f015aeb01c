"""The output files that are still being written, for a process that must end at once."""

import contextlib
from pathlib import Path

unfinished: set[Path] = set()


def remove_unfinished() -> None:
    for path in list(unfinished):
        with contextlib.suppress(OSError):
            path.unlink()
