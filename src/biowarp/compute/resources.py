"""The devices, threads and memory that a job may use."""

import re
import warnings
from dataclasses import dataclass
from numbers import Real

from biowarp.compute import devices
from biowarp.compute.limits import PROGRAM_BYTES, granted_memory, program_bytes
from biowarp.errors import BiowarpWarning, OptionError

Size = int | str
"""Bytes, or a text such as "500M" or "1.5G"."""

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?")
_SMALLEST_SIZE = 1 << 20


@dataclass(frozen=True)
class Resources:
    device: str
    threads: int
    max_memory: int | None = None
    max_gpu_memory: int | None = None
    rank: int = 0
    ranks: int = 1
    local_rank: int = 0
    local_ranks: int = 1
    """How many of the ranks share this machine."""

    @classmethod
    def checked(
        cls,
        device: str = "auto",
        threads: int | None = None,
        max_memory: Size | None = None,
        max_gpu_memory: Size | None = None,
    ) -> "Resources":
        resources = cls(
            devices.checked_device(device),
            devices.checked_threads(threads),
            checked_size(max_memory, "max memory"),
            checked_size(max_gpu_memory, "max GPU memory"),
        )
        if resources.max_memory and resources.max_memory < PROGRAM_BYTES:
            warnings.warn(
                f"the program itself takes about {PROGRAM_BYTES >> 20} MiB, so only its data can "
                f"keep to a limit of {resources.max_memory >> 20} MiB",
                BiowarpWarning,
                stacklevel=2,
            )
        return resources

    @property
    def memory(self) -> int:
        granted = granted_memory() // self.local_ranks
        return min(self.max_memory or granted, granted)

    def data_bytes(self, *, with_gpu: bool = False) -> int:
        """The host memory that the program itself leaves."""
        return max(self.memory - program_bytes(with_gpu=with_gpu), self.memory // 4)

    def gpus_in_use(self, request: str) -> list[str]:
        """On this machine. Ranks take one each, in turn; "cuda" offers them all that are usable."""
        names = devices.named_in(request)
        if self.ranks == 1:
            return names
        if request == "cuda":
            names = [gpu.name for gpu in devices.gpus() if gpu.usable] or names
        return [names[rank % len(names)] for rank in range(self.local_ranks)]

    def own_gpus(self, request: str) -> list[str]:
        names = self.gpus_in_use(request)
        return names if self.ranks == 1 else [names[self.local_rank]]


def checked_size(size: Size | None, name: str) -> int | None:
    """K, M, G and T are powers of 1024, as in Slurm."""
    if size is None:
        return None
    count = 0.0
    if isinstance(size, Real):
        count = float(size)
    elif found := _SIZE.fullmatch(str(size).strip().lower()):
        count = float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")
    if not _SMALLEST_SIZE <= count < 1 << 62:
        raise OptionError(f"{name} must be a size of 1M or more, such as 500M or 8G, not {size!r}")
    return int(count)
