"""Propagation with vectors and threads."""
