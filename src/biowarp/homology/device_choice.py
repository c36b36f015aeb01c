"""When a search is worth a GPU. This module loads no compiler, so a GPU can start before one."""

from biowarp.compute import devices
from biowarp.compute.resources import Resources

# What one thread scans in the second or two that a GPU takes to start.
_CELLS_PER_THREAD_WORTH_A_GPU = 60_000_000_000


def worth_a_gpu(cells: int, threads: int) -> bool:
    return cells >= _CELLS_PER_THREAD_WORTH_A_GPU * threads


def start_gpu_if_needed(resources: Resources, expected_cells: int) -> None:
    """Start the GPUs that the work will call for, behind other work."""
    required = resources.device.startswith("cuda")
    cells = expected_cells // resources.ranks
    if required or (resources.device == "auto" and worth_a_gpu(cells, resources.threads)):
        for name in resources.own_gpus(resources.device if required else "cuda"):
            devices.start_gpu_early(name, required=required)
