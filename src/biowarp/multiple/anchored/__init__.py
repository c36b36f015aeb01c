"""Long, similar sequences: progressive alignment in bands around shared words."""
