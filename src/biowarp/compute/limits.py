"""The CPUs and memory that this job was granted, which may be far less than the machine has."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

PROGRAM_BYTES = 200 << 20
"""What Python, the compiler and the libraries take before any data."""
_GPU_LIBRARY_BYTES = 300 << 20

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def program_bytes(*, with_gpu: bool) -> int:
    return PROGRAM_BYTES + with_gpu * _GPU_LIBRARY_BYTES


def allowed_cpus() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return set(os.sched_getaffinity(0))
    return set(range(os.cpu_count() or 1))


def granted_cpus() -> int:
    """The tightest of the CPU affinity, the cgroup quota and Slurm's allocation."""
    limits = [len(allowed_cpus())]
    limits += _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")
    for group in _cgroups("cpu"):
        quota = _numbers(group / "cpu.max") or (
            _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        )
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def granted_memory() -> int:
    """In bytes, the tightest of the physical memory, the cgroup limit and Slurm's allocation."""
    limits = [sys.maxsize]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    limits += [megabytes << 20 for megabytes in _variable("SLURM_MEM_PER_NODE")]
    for cpus in _variable("SLURM_CPUS_ON_NODE"):
        limits += [cpus * megabytes << 20 for megabytes in _variable("SLURM_MEM_PER_CPU")]
    for group in _cgroups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's groups and their ancestors, whose limits bind it too. Version 1 or 2."""
    for line in _text(_CGROUP_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for ancestor in (group, *group.parents):
                yield _CGROUP_ROOT / controllers / ancestor


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _positive(text: str) -> list[int]:
    """The positive numbers in a text. "max", -1 and 0 all stand for no limit."""
    return [int(word) for word in text.split() if word.isdecimal() and int(word) > 0]


def _numbers(path: Path) -> list[int]:
    return _positive(_text(path))


def _variable(name: str) -> list[int]:
    return _positive(os.environ.get(name, ""))
