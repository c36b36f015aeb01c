"""Local search as Numba kernels. A thread improves one frog at a time."""
