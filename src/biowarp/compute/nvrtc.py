"""CUDA C++ to machine code, through NVRTC and the compile cache. This needs no GPU."""

import re
from collections.abc import Mapping
from pathlib import Path

from biowarp.compute import cache
from biowarp.errors import DeviceError

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


class CompilationError(DeviceError):
    log: str


def with_headers(path: Path) -> str:
    """A source may include headers that stand beside it or in this package; they include none."""

    def header(found: re.Match[str]) -> str:
        beside = path.with_name(found[1])
        return (beside if beside.exists() else Path(__file__).with_name(found[1])).read_text()

    return _INCLUDE.sub(header, path.read_text())


def compile_cubin(path: Path, capability: int, definitions: Mapping[str, int]) -> bytes:
    """`capability` is major x 10 + minor."""
    return compile_source(with_headers(path), path, capability, definitions)


def compile_source(
    source: str, path: Path, capability: int, definitions: Mapping[str, int]
) -> bytes:
    """The path only lends its name."""
    from cupy_backends.cuda.libs import nvrtc

    options = ["--std=c++17", f"--gpu-architecture=sm_{capability}"]
    options += [f"-D{name}={value}" for name, value in definitions.items()]
    entry = cache.entry(f"cuda_{path.stem}", source, options, nvrtc.getVersion())
    if (cubin := cache.load(entry)) is not None:
        return cubin
    cache.announce_compilation("GPU")
    program = nvrtc.createProgram(source, path.name, [], [])
    try:
        nvrtc.compileProgram(program, options)
        cubin = bytes(nvrtc.getCUBIN(program)) + b"\0"  # CuPy drops the last byte
    except nvrtc.NVRTCError as error:
        version = ".".join(map(str, nvrtc.getVersion()))
        log = nvrtc.getProgramLog(program).strip() or str(error)
        failure = CompilationError(
            f"NVRTC {version} cannot compile {path.name} for sm_{capability}; a newer GPU may need "
            f"a newer CUDA: {log}"
        )
        failure.log = log
        raise failure from error
    finally:
        nvrtc.destroyProgram(program)
    cache.store(entry, cubin)
    return cubin
