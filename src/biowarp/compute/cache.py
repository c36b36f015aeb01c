"""The folder of compiled kernels.

An entry's name is a hash of everything that shaped it, so entries never go stale and machines can
share the folder. The cache is only ever a shortcut: a missing, damaged or unwritable entry costs a
compilation and nothing else.
"""

import contextlib
import functools
import hashlib
import logging
import os
import secrets
from pathlib import Path

log = logging.getLogger(__name__)

_CHECKSUM_SIZE = hashlib.sha256().digest_size

failed_stores: list[Path] = []


def directory() -> Path:
    if chosen := os.environ.get("BIOWARP_CACHE_DIR"):
        return Path(chosen)
    # Unlike Path.home, expanduser does not raise for a user without a home.
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "biowarp"  # noqa: PTH111


def entry(name: str, *ingredients: object) -> Path:
    """The path of the entry built from these ingredients."""
    return directory() / f"{name}-{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24]}"


def load(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
    return content if hashlib.sha256(content).digest() == checksum else None


def store(path: Path, content: bytes) -> None:
    # A rename is atomic, so runs that start together never see half an entry.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(content).digest() + content)
        partial.replace(path)
    except OSError as error:
        failed_stores.append(path)
        _announce_unwritable(path.parent, error.strerror)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@functools.cache
def announce_compilation(kind: str) -> None:
    log.info("compiling %s kernels; later runs load them from %s", kind, directory())


@functools.cache
def _announce_unwritable(folder: Path, reason: str | None) -> None:
    log.info(
        "cannot keep compiled kernels in %s (%s); set BIOWARP_CACHE_DIR to a writable folder",
        folder,
        reason,
    )
