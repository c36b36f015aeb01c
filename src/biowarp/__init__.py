"""biowarp."""
