"""How kernels get types and operations that are written in LLVM's own terms."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from biowarp.compute import jit  # noqa: F401  (chooses the instruction set before Numba loads)

# isort: split
from numba.extending import intrinsic, models, register_model

NumbaType = TypeVar("NumbaType", bound=type)


class _RegisterModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.llvm)


def in_registers(kind: NumbaType) -> NumbaType:
    """Values of this Numba type are plain values of its `llvm` type."""
    register_model(kind)(_RegisterModel)
    return kind


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` maps argument types to a signature and to a function that emits the code."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))
