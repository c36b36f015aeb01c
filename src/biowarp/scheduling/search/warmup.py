"""Compile every kernel that scheduling can need."""

from pathlib import Path

CUDA_BUILDS: list[tuple[Path, dict[str, int]]] = []


def warm_up(device: str) -> None:
    """`device` is the CPU or a CUDA GPU."""
