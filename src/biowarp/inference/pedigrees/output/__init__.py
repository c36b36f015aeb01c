"""The reports as text, tables and JSON."""
