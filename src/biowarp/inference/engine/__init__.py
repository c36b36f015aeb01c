"""Runs plans on a device and turns what they leave into answers."""
