"""The files that hold models."""
