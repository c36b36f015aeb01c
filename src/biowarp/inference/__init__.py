"""Exact inference in discrete graphical models and in pedigrees."""
