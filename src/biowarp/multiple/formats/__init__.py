"""Alignments and guide trees as text, and the HTML report."""
