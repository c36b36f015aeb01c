"""Hits as tables, readable alignments, SAM and a web page."""
