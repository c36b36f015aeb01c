"""Islands on real ranks. Each rank runs this file as a program."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from msa_annealing_cases import make_case, run
from test_mpi import ENVIRONMENT, MPIEXEC, pytestmark  # noqa: F401

from biowarp.compute.mpi import World
from biowarp.errors import InputError

CASE = [40, 50, 45, 30, 50, 20, 48]


def agree_with_one_process(world, device):
    lengths = world.concatenated(np.arange(world.rank, dtype=np.uint32))
    assert (lengths.tolist(), lengths.dtype) == ([0, 0, 1], np.uint32)
    case = make_case(CASE)
    for population, islands in [(9, 3), (11, 4), (5, 2), (3, 1), (7, 7)]:
        options = {"population": population, "islands": islands, "migration_interval": 2}
        alone, together = run(case, **options), run(case, device, 2, world, **options)
        assert together.curve == alone.curve
        np.testing.assert_array_equal(together.columns, alone.columns)
    # One rank's clock stops them all.
    limit = 1e-9 if world.rank == 2 else 1000
    assert len(run(case, device, world=world, time_limit=limit).curve) == 1


def fail_on_one_rank(world, device):
    with world.reporting_to_rank_0():
        if world.rank == 1:
            raise InputError("cannot go on")
        run(make_case(CASE), device, world=world)


def on_three_ranks(work, device="cpu"):
    run(make_case([3, 3, 3]))  # so that the ranks find the kernels compiled
    command = [MPIEXEC, "-n", "3", sys.executable, Path(__file__), work.__name__, device]
    options = {"capture_output": True, "text": True, "timeout": 300, "stdin": subprocess.DEVNULL}
    return subprocess.run(command, env=ENVIRONMENT, **options)


def test_ranks_change_nothing(cpu_or_cuda):
    done = on_three_ranks(agree_with_one_process, cpu_or_cuda)
    assert done.returncode == 0, done.stderr


def test_rank_0_hears_of_a_failure_while_it_waits_for_the_others():
    done = on_three_ranks(fail_on_one_rank)
    assert done.returncode != 0
    assert "rank 1: cannot go on" in done.stderr


if __name__ == "__main__":
    world = World()
    try:
        globals()[sys.argv[1]](world, sys.argv[2])
    except Exception:
        sys.excepthook(*sys.exc_info())
        world.leave(1)
    world.leave(0)
