"""The one place that sets Numba policy.

A `kernel` is called from Python, releases the GIL and is cached on disk. A `helper` is called from
kernels only and is compiled into them. Neither can allocate or return an array: callers pass the
output and the scratch space. That keeps reference counts out of the loops and compilation short.
"""

import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from biowarp.compute import cache, instruction_sets

INSTRUCTION_SET = instruction_sets.current()

import numba  # noqa: E402  (BIOWARP_SIMD is applied first)
from numba.core.compiler import CompileResult  # noqa: E402
from numba.core.runtime import rtsys  # noqa: E402
from numba.core.serialize import dumps  # noqa: E402

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (biowarp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on the first call with each combination of argument types."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile into the kernels that call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def macro(function: Function) -> Function:
    """A helper that is pasted in before typing, so it can return views and records in a tuple."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


@functools.cache
def _source_of(module: str) -> tuple[bytes, frozenset[str]]:
    """A digest of one of our modules, and the names that it imports, some of which are modules."""
    base = _PACKAGE.parent.joinpath(*module.split("."))
    for path in (base.with_suffix(".py"), base / "__init__.py"):
        if path.is_file():
            text = path.read_bytes()
            imported = set()
            for home, names in _IMPORT.findall(text.decode()):
                imported |= {home, *(f"{home}.{name}" for name in re.findall(r"\b[a-z]\w*", names))}
            return hashlib.sha256(text).digest(), frozenset(imported)
    return b"", frozenset()


@functools.cache
def _build_identity(module: str) -> tuple[object, ...]:
    """All that shapes machine code. A kernel holds helpers and constants from what it imports."""
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= _source_of(name)[1] - reached
    return (
        hashlib.sha256(b"".join(_source_of(name)[0] for name in sorted(reached))).hexdigest(),
        instruction_sets.compiler_target(),
        sys.implementation.cache_tag,
        numba.__version__,
        sys.modules["llvmlite"].__version__,
        sys.modules["numpy"].__version__,
        numba.config.BOUNDSCHECK,
        int(numba.config.OPT),
    )


class _KernelCache:
    """Stands in for Numba's cache, which misses edits to helpers and needs a writable folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.cache_path = str(cache.directory())

    def _entry(self, signature: object) -> Path:
        name, module = self._function.__name__.strip("_"), self._function.__module__
        return cache.entry(name, module, str(signature), _build_identity(module))

    def load_overload(self, signature: object, context: Any) -> Any:
        stored = cache.load(self._entry(signature))
        if stored is None:
            cache.announce_compilation("CPU")
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: object, result: Any) -> None:
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__name__} holds an address and cannot be cached")
        cache.store(self._entry(signature), dumps(result._reduce()))
