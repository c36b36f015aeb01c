"""What the method needs of a device: flat arrays, and kernels that have the same names on each."""

from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import DTypeLike, NDArray

Array = Any
"""In the device's memory."""

Report = Callable[[int, int], None]
"""Takes the work done and its total."""


class Machine(Protocol):
    shares_host_memory: bool

    def describe(self) -> str: ...

    def zeros(self, size: int, dtype: DTypeLike, *, table: bool = False) -> Array:
        """Part of the device's memory is kept for `table`s, which are read at random."""

    def put(self, array: NDArray[Any]) -> Array:
        """Flattened. It may be the same memory."""

    def get(self, array: Array) -> NDArray[Any]:
        """It may be the same memory."""

    def run(
        self, step: str, items: int, *arguments: object, cost: int = 1, report: Report | None = None
    ) -> None:
        """Apply a kernel to every item, in any order. `cost` is about the nanoseconds of one."""

    def wait(self) -> None:
        """Until every kernel has ended."""

    def spare_bytes(self) -> int:
        """Of the device's own memory."""
