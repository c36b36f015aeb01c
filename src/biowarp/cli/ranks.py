"""How a command that can use several MPI ranks begins."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from biowarp.cli import process
from biowarp.cli.messages import log, show_messages

if TYPE_CHECKING:
    from biowarp.compute.mpi import World


@contextlib.contextmanager
def joined_world(work: str, *, mpi: bool, quiet: bool, verbose: bool) -> "Iterator[World | None]":
    """Turns messages on, with the ranks' warnings and failures going through rank 0."""
    from biowarp.compute.mpi import World, is_one_of_several_ranks

    world = World() if mpi else None
    if world:
        process.before_exit.append(world.leave)
    to_rank_0 = world.warnings.append if world and world.rank else None
    show_messages(quiet=quiet, verbose=verbose, divert_warning=to_rank_0)
    if not mpi and is_one_of_several_ranks():
        log.warning("warning: without --mpi, each rank does the whole %s on its own", work)
    with world.reporting_to_rank_0() if world else contextlib.nullcontext():
        yield world
