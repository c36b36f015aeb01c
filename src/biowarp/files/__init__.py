"""Opening, decompressing and decoding input; all-or-nothing output."""
