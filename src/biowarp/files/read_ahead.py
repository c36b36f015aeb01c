"""Run an iterator on a thread of its own, a few items ahead of its reader."""

import contextlib
import queue
import threading
from collections.abc import Generator, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_ITEMS_AHEAD = 3
_ITEMS_AHEAD_ON_A_PIPE = 16  # its writer may fill a second pipe far more slowly


@contextlib.contextmanager
def read_ahead(items: Iterator[Item], *, may_block: bool = False) -> Iterator[Iterator[Item]]:
    """The same items, and the same exception at the same place. A generator is closed at the end.

    Leaving waits for the item in the making, unless that `may_block` for ever, as on a pipe.
    """
    made: queue.SimpleQueue[tuple[Item] | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(_ITEMS_AHEAD_ON_A_PIPE if may_block else _ITEMS_AHEAD)
    unwanted = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                made.put((item,))
                room.acquire()
                if unwanted.is_set():
                    break
            if isinstance(items, Generator):
                items.close()
        except BaseException as error:
            made.put(error)
        else:
            made.put(None)

    def consume() -> Iterator[Item]:
        while (entry := made.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            room.release()
            yield entry[0]

    thread = threading.Thread(target=produce, name="biowarp-reader", daemon=True)
    thread.start()
    try:
        yield consume()
    finally:
        unwanted.set()
        room.release()
        if not may_block:
            thread.join()
