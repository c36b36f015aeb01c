"""The operators as CUDA kernels. A block of threads makes one individual, as cpu/ does."""
