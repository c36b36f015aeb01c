"""A whole file as one array, which takes memory only where it is read."""

import errno
import mmap

import numpy as np

from biowarp.compute.arrays import Bytes
from biowarp.errors import InputError, MemoryLimitError


class MappedFile:
    """The mapping lives as long as any array made from it, and needs the descriptor no longer."""

    def __init__(self, descriptor: int, label: str) -> None:
        try:
            # Unlike a private mapping, a read-only one counts against no limit on memory.
            self._mapping = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryLimitError(
                    f"{label}: too large for this job's address space; raise `ulimit -v`"
                ) from error
            raise InputError(
                f"{label}: cannot be mapped into memory ({error.strerror}); copy it to a local disk"
            ) from error
        layout = np.frombuffer(self._mapping, np.uint8).__array_interface__
        self.__array_interface__ = {**layout, "data": (layout["data"][0], False)}

    def as_array(self) -> Bytes:
        """Never write to it: that ends the process.

        It is flagged as writable all the same, or Numba would compile every kernel a second time.
        """
        return np.asarray(self)

    def release(self) -> None:
        """Give the resident pages back. They are read again when they are next used."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)
