"""When a search is worth a GPU. This module loads no compiler, so a GPU can start before one."""

from biowarp.compute import devices

# What one thread scans in the second or two that a GPU takes to start.
_CELLS_PER_THREAD_WORTH_A_GPU = 60_000_000_000


def worth_a_gpu(cells: int, threads: int) -> bool:
    return cells >= _CELLS_PER_THREAD_WORTH_A_GPU * threads


def start_gpu_if_needed(device: str, threads: int | None, expected_cells: int) -> None:
    """Check the two options, and start the GPU that they will call for behind other work."""
    request, thread_count = devices.checked_device(device), devices.checked_threads(threads)
    if request.startswith("cuda"):
        devices.start_gpu_early(request, required=True)
    elif request == "auto" and worth_a_gpu(expected_cells, thread_count):
        devices.start_gpu_early("cuda", required=False)
