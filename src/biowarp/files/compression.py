"""Recognise compressed data by its first bytes, and unpack it without overlooking damage."""

import bz2
import io
import lzma
import re
import warnings
from collections.abc import Callable
from typing import Any, Literal

from xopen import xopen

from biowarp.errors import BiowarpError, BiowarpWarning, InputError
from biowarp.files.blocks import Blocks, peek

Compression = Literal["gzip", "bzip2", "xz", "zstd"]

SIGNATURE_SIZE = 16

_SIGNATURES: dict[Compression, bytes] = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90|.{0,5}\Z)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
}
_BGZF_SIGNATURE = rb"\x1f\x8b\x08\x04.{8}BC\x02\x00"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def detect(head: bytes) -> Compression | None:
    """The compression of data that begins with these SIGNATURE_SIZE bytes."""
    for compression, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return compression
    return None


def decompress(blocks: Blocks, compression: Compression, label: str, block_size: int) -> Blocks:
    """The content of every member of the stream, in order."""
    try:
        if compression == "gzip":
            yield from _unpack_gzip(blocks, label, block_size)
        elif compression == "zstd":
            yield from _unpack_with_xopen(_BlockReader(blocks), "zst", block_size)
        elif compression == "bzip2":
            yield from _unpack_members(blocks, bz2.BZ2Decompressor, block_size)
        else:
            yield from _unpack_members(blocks, lzma.LZMADecompressor, block_size)
    except (BiowarpError, BiowarpWarning, MemoryError):
        raise
    except EOFError as error:
        raise InputError(
            f"{label}: the {compression} data is truncated; download or copy the file again"
        ) from error
    except Exception as error:  # each library that xopen may choose has its own error type
        raise InputError(
            f"{label}: the {compression} data is corrupt ({error}); download or copy the file again"
        ) from error


def _unpack_gzip(blocks: Blocks, label: str, block_size: int) -> Blocks:
    head, blocks = peek(blocks, SIGNATURE_SIZE)
    reader = _BlockReader(blocks)
    yield from _unpack_with_xopen(reader, "gz", block_size)
    # BGZF cut between two members is valid gzip. Only its missing end marker shows the loss.
    if re.match(_BGZF_SIGNATURE, head, re.DOTALL) and reader.tail != _BGZF_END:
        warnings.warn(
            f"{label}: the BGZF end marker is missing, so the file may be truncated",
            BiowarpWarning,
            stacklevel=2,
        )


def _unpack_with_xopen(reader: io.RawIOBase, extension: str, block_size: int) -> Blocks:
    source: Any = io.BufferedReader(reader)
    # With threads, xopen takes a truncated zstd stream for a complete one.
    with xopen(source, "rb", threads=0, format=extension) as stream:
        while block := stream.read(block_size):
            yield block


def _unpack_members(
    blocks: Blocks,
    new_decompressor: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor],
    block_size: int,
) -> Blocks:
    """The readers in `bz2` and `lzma` end without a word at a damaged later member."""
    data = b""
    while data or (data := next(blocks, b"")):
        if not (data := data.lstrip(b"\0")):  # padding between members
            continue
        member = new_decompressor()
        while not member.eof:
            if member.needs_input and not data and not (data := next(blocks, b"")):
                raise EOFError
            if block := member.decompress(data, block_size):
                yield block
            data = b""
        data = member.unused_data


class _BlockReader(io.RawIOBase):
    """Blocks as a file object that remembers the last bytes read."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._unread = memoryview(b"")
        self.tail = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(unread))
        buffer[:size] = unread[:size]
        self._unread = unread[size:]
        self.tail = (self.tail + unread[:size][-len(_BGZF_END) :])[-len(_BGZF_END) :]
        return size
