"""Output that is still being written, for a process that must end at once."""

import contextlib
import secrets
import shutil
from pathlib import Path

SUFFIX = ".partial"
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")

unfinished: set[Path] = set()


def partial_name(target: Path) -> str:
    # The name is cut so that a target at the length limit still has room for the suffix.
    return f".{target.name[:50]}.{secrets.token_hex(6)}{SUFFIX}"


def remove(path: Path) -> None:
    """As far as it can be removed."""
    with contextlib.suppress(OSError):
        if not path.is_dir():
            path.unlink()
            return
        # Under another name, no thread that is still writing can add a file to it.
        doomed = path.with_name(partial_name(path))
        unfinished.add(doomed)
        shutil.rmtree(path.rename(doomed), ignore_errors=True)
        unfinished.discard(doomed)


def remove_unfinished() -> None:
    for path in list(unfinished):
        remove(path)
