"""Substitution matrices: the built-in ones, NCBI's file format, and a matrix's scale."""
