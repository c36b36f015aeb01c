"""Shuffled frog leaping for any function within bounds."""
