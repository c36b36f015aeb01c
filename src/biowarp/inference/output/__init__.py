"""Answers in names, as files, bars and pandas tables."""
