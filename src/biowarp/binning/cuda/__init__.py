"""The steps of binning on an NVIDIA GPU. CPU kernels of the same names state the contracts."""
