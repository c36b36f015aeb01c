"""New sequences into an existing alignment, whose rows change by whole gap columns only."""
