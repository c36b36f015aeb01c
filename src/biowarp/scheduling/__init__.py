"""Workflows on virtual machines, scheduled by shuffled frog leaping."""
