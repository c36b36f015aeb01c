"""Search on NVIDIA GPUs."""
