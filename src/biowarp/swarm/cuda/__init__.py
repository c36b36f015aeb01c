"""Frog leaping on an NVIDIA GPU."""
