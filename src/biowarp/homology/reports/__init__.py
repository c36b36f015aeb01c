"""Hits as tables and as readable alignments."""
