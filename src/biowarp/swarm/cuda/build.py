"""The sources that are compiled for the GPU. This module needs no GPU."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from biowarp.compute import nvrtc
from biowarp.errors import InputError, OptionError
from biowarp.swarm import layout

PONDS_SOURCE = Path(__file__).with_name("ponds.cu")
FUSED_SOURCE = Path(__file__).with_name("fused.cu")

MOST_THREADS = 256
RESIDENT_THREADS = 512  # on a multiprocessor, which leaves each 128 registers
SORTED_RUN = 1024
_MOST_WITH_FIXED = 1024  # variables, since each thread then puts its point together in own memory

C_TYPES = {
    "f8": "double",
    "f4": "float",
    "i8": "long long",
    "i4": "int",
    "i2": "short",
    "i1": "signed char",
    "u8": "unsigned long long",
    "u4": "unsigned int",
    "u2": "unsigned short",
    "u1": "unsigned char",
    "b1": "bool",
}
_RECORDS = {
    "Rules": layout.RULES,
    "Rates": layout.RATES,
    "Pond": layout.POND,
    "Memeplex": layout.MEMEPLEX,
    "Tally": layout.TALLY,
}
_ITEMS = {"rules": "Rules", "rates": "Rates", "ponds": "Pond", "memeplexes": "Memeplex"} | {
    "tallies": "Tally",
    **dict.fromkeys(("primes", "variables", "axes", "order", "spare_order"), "int"),
}
POINTERS = (*layout.Ponds._fields, "axes")
SIZES = ("problems", "dimension", "width", "capacity", "slots", "shaped_slots", "shape_rows")
STATE = np.dtype([(name, "u8") for name in POINTERS] + [(name, "i4") for name in SIZES], align=True)
"""axes: each variable's coordinate, or -1. width: of a whole point. slots: memeplexes to a pond."""

# What C programmers take from <math.h>, which NVRTC does not have.
_HABITS = """
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
"""


def compile_ponds(capability: int) -> bytes:
    source = _ours(PONDS_SOURCE, "", KNOWN_DIMENSION=0)
    return nvrtc.compile_source(source, PONDS_SOURCE, capability, {})


@functools.lru_cache(maxsize=32)
def compile_fused(
    objective: str,
    argument_types: tuple[str, ...],
    *,
    takes_problem: bool,
    dimension: int,
    width: int,
    threads: int,
    capability: int,
) -> bytes:
    """The user's text comes last, so that its macros cannot reach ours."""
    if dimension < width > _MOST_WITH_FIXED:
        raise OptionError(
            f"an objective in CUDA C may have fixed variables only up to {_MOST_WITH_FIXED:,} "
            "variables in all; pass the fixed ones in args"
        )
    declared = [f"{kind} argument_{number}" for number, kind in enumerate(argument_types)]
    passed = [f"arguments.argument_{number}" for number in range(len(declared))]
    leading = ["x", "problem"] if takes_problem else ["x"]
    arguments = f"struct Arguments {{ {''.join(f'{each}; ' for each in declared)}long long end; }};"
    ours = _ours(
        FUSED_SOURCE, arguments, KNOWN_DIMENSION=dimension, KNOWN_WIDTH=width, THREADS=threads
    )
    source = f"""{ours}{_HABITS}#define DIMENSION {width}
#line 1 "objective"
{objective}
#line 1 "its call"
__device__ inline double biowarp::evaluate(
    const double *x, int problem, const Arguments &arguments) {{
  return ::objective({", ".join(leading + passed)});
}}
"""
    try:
        return nvrtc.compile_source(source, FUSED_SOURCE, capability, {})
    except nvrtc.CompilationError as error:
        if "objective" not in error.log and "its call" not in error.log:
            raise
        parameters = ["const double *x", *["int problem"] * takes_problem, *declared]
        raise InputError(
            "the objective does not compile; it should define "
            f"__device__ double objective({', '.join(parameters)})\n{error.log}"
        ) from None


def _ours(path: Path, more: str, **constants: int) -> str:
    numbers = {
        name: value
        for name, value in (vars(layout) | globals() | constants).items()
        if name.isupper() and name[0] != "_" and isinstance(value, int | float)
    }
    lines = [f"constexpr auto {name} = {value!r};" for name, value in numbers.items()]
    lines += [_struct(name, record) for name, record in _RECORDS.items()]
    pointers = "".join(f"{_ITEMS.get(name, 'double')} *{name}; " for name in POINTERS)
    lines.append(f"struct State {{ {pointers}int {', '.join(SIZES)}; }};")
    opening = "#pragma nv_diag_suppress declared_but_not_referenced\nnamespace biowarp {"
    return "\n".join([opening, *lines, more, nvrtc.with_headers(path), "}\n"])


def _struct(name: str, record: np.dtype[Any]) -> str:
    fields = (
        f"{C_TYPES[record[field].base.str[1:]]} {field}{list(record[field].shape) or ''}; "
        for field in record.names or ()
    )
    return f"struct {name} {{ {''.join(fields)}}};"
