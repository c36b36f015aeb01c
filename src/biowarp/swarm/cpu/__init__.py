"""Frog leaping on CPU threads."""
