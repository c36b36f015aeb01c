"""Genotype posteriors, Mendelian errors and carrier risks in families."""
