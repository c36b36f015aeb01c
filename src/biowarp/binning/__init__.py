"""Binning of metagenomic reads by species, without references or assembly."""
