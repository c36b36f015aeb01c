"""CRC-32 as in gzip and zlib, from the fastest library at hand. All of them release the GIL."""

import contextlib
import importlib
import zlib
from collections.abc import Callable
from typing import Any


def _fastest() -> Callable[[Any, int], int]:
    # xopen brings these wherever they have wheels.
    for name in ("zlib_ng.zlib_ng", "isal.isal_zlib"):
        with contextlib.suppress(ImportError):
            function: Callable[[Any, int], int] = importlib.import_module(name).crc32
            return function
    return zlib.crc32


crc32 = _fastest()
"""The checksum of some bytes, given that of the bytes before them, or 0."""
