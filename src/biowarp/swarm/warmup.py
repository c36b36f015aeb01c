"""Compile the kernels of frog leaping. An objective is compiled when it is first given."""

from biowarp.swarm.api import minimize


def warm_up(device: str) -> None:
    """`device` is the CPU or a CUDA GPU."""
    minimize(sum, [(0, 1)], max_evaluations=100, device=device, threads=1)
