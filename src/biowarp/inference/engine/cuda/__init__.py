"""Propagation on an NVIDIA GPU."""
