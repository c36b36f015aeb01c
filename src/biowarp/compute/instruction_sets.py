"""Which vector instructions the CPU kernels are compiled for."""

import functools
import os
import sys
from dataclasses import dataclass

from biowarp.errors import DeviceError


@dataclass(frozen=True)
class InstructionSet:
    name: str
    vector_bytes: int
    registers: int
    llvm_cpu: str  # the plainest processor that has it
    host_feature: str  # what a host needs to run that processor's code


AVX512_VBMI = InstructionSet("avx512vbmi", 64, 32, "cannonlake", "avx512vbmi")
AVX512 = InstructionSet("avx512", 64, 32, "x86-64-v4", "avx512bw")
AVX2 = InstructionSet("avx2", 32, 16, "x86-64-v3", "avx2")
SSE41 = InstructionSet("sse4.1", 16, 16, "penryn", "sse4.1")
NEON = InstructionSet("neon", 16, 32, "generic", "neon")
GENERIC = InstructionSet("generic", 16, 16, "x86-64", "sse2")

X86_SETS = (AVX512_VBMI, AVX512, AVX2, SSE41, GENERIC)

# What LLVM makes of a byte maximum and a byte permutation shows what it may use. Asking it is
# right however the target was chosen: by the host, by a processor's name or by a feature list.
_PERMUTATION = ", ".join(f"i32 {lane * 27 % 64}" for lane in range(64))
_PROBE = f"""
declare <64 x i8> @llvm.smax.v64i8(<64 x i8>, <64 x i8>)
define <64 x i8> @probe(<64 x i8> %a, <64 x i8> %b) {{
  %larger = call <64 x i8> @llvm.smax.v64i8(<64 x i8> %a, <64 x i8> %b)
  %mixed = shufflevector <64 x i8> %larger, <64 x i8> undef, <64 x i32> <{_PERMUTATION}>
  ret <64 x i8> %mixed
}}
"""


def runnable() -> list[InstructionSet]:
    """The sets that BIOWARP_SIMD can hold this machine to, widest first."""
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features()
    return [candidate for candidate in X86_SETS if features.get(candidate.host_feature)]


@functools.cache
def current() -> InstructionSet:
    """The set in use. The first call applies BIOWARP_SIMD, so it must precede Numba's import."""
    wanted = os.environ.get("BIOWARP_SIMD", "").lower()
    if wanted:
        _hold_numba_to(wanted)
    found = _probe()
    if wanted and found.name != wanted:
        names = ", ".join(each.name for each in runnable() or [found])
        raise DeviceError(f"BIOWARP_SIMD={wanted} cannot be used here; choose from: {names}")
    return found


def _hold_numba_to(name: str) -> None:
    for candidate in runnable():
        if candidate.name == name and os.environ.get("NUMBA_CPU_NAME") != candidate.llvm_cpu:
            if "numba" in sys.modules:
                raise DeviceError(
                    "BIOWARP_SIMD cannot take effect, since Numba is already loaded; also set "
                    f"NUMBA_CPU_NAME={candidate.llvm_cpu} and NUMBA_CPU_FEATURES='' beforehand"
                )
            os.environ.update(NUMBA_CPU_NAME=candidate.llvm_cpu, NUMBA_CPU_FEATURES="")


def compiler_target() -> tuple[str, str, str]:
    """The triple, processor and features that Numba compiles for."""
    from numba.core.registry import cpu_target

    triple, processor, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, processor, features


def _probe() -> InstructionSet:
    import llvmlite.binding as llvm

    triple, processor, features = compiler_target()
    if triple.startswith(("aarch64", "arm64")):
        return NEON
    if not triple.startswith("x86_64"):
        return GENERIC
    machine = llvm.Target.from_triple(triple).create_target_machine(processor, features)
    assembly = machine.emit_assembly(llvm.parse_assembly(_PROBE))
    maxima = " ".join(line for line in assembly.splitlines() if "pmaxsb" in line)
    if "zmm" in maxima:
        return AVX512_VBMI if "vpermb" in assembly else AVX512
    if "ymm" in maxima:
        return AVX2
    return SSE41 if maxima else GENERIC
