"""Large families: representatives are aligned accurately, and the rest to their profiles."""
