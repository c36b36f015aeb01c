"""Exact Smith-Waterman search: scans, statistics, traceback and reports."""
