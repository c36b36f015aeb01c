"""Genetic simulated annealing of alignments, from progressive starts."""
