"""Devices, threads, compiled kernels and their cache: what every tool computes with."""
