"""Local search as CUDA kernels, which do what cpu/ does, bit for bit."""
