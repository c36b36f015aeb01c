"""Streams of bytes as iterators of blocks, which is how the stages of reading are joined."""

import itertools
from collections.abc import Callable, Iterator

Blocks = Iterator[bytes]
"""No block is empty. Where one ends and the next begins means nothing."""


def peek(blocks: Blocks, size: int) -> tuple[bytes, Blocks]:
    """The first `size` bytes, fewer only at the end of the stream, and the whole stream again."""
    seen = []
    missing = size
    while missing > 0 and (block := next(blocks, b"")):
        seen.append(block)
        missing -= len(block)
    return b"".join(block[:size] for block in seen)[:size], itertools.chain(seen, blocks)


def skip(blocks: Blocks, size: int) -> Blocks:
    """The stream without its first `size` bytes."""
    for block in blocks:
        if len(block) > size:
            yield block[size:]
            break
        size -= len(block)
    yield from blocks


def tapped(blocks: Blocks, see: Callable[[bytes], object]) -> Blocks:
    """The same stream. `see` gets each block before the reader does."""
    for block in blocks:
        see(block)
        yield block


def joined(blocks: Blocks, size: int) -> Blocks:
    """The same stream in blocks of `size` bytes or more, but for the last."""
    parts, held = [], 0
    for block in blocks:
        parts.append(block)
        held += len(block)
        if held >= size:
            yield b"".join(parts)
            parts, held = [], 0
    if parts:
        yield b"".join(parts)
