"""PLINK and VCF files, as people and blocks of markers."""
