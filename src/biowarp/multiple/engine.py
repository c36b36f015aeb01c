"""The hardware that one alignment runs on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from biowarp.compute.threads import Workers

if TYPE_CHECKING:
    from biowarp.compute.cuda import Gpu
    from biowarp.compute.mpi import World


@dataclass(frozen=True)
class Engine:
    """Several families may be in flight, each driven by a thread of its own.

    That thread gives all heavy work on the host to `workers`, whose tasks never wait for others.
    With a GPU it runs inside `gpu.active()` and its own current stream. With a `world` there is
    one family at a time, on the thread that may call MPI, and all ranks make the same calls.
    """

    workers: Workers
    memory: int
    """The bytes of host memory that this family's data may take."""
    gpu: "Gpu | None" = None
    world: "World | None" = None
