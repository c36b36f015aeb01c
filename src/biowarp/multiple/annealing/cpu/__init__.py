"""The operators as Numba kernels."""
