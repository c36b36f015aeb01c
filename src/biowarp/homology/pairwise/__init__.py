"""Local, global and semi-global alignment of given pairs, of any size."""
