"""Copying within kernels."""

from typing import Any

from numpy.typing import NDArray

from biowarp.compute.jit import helper


@helper
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Assigning to a slice may allocate, which a kernel cannot."""
    for index in range(len(source)):
        target[index] = source[index]
