"""From the user's read files to pieces, and from bins back to read files."""
