"""Which residues belong together: pair posteriors and their consistency, on each device."""
