"""What is written about a schedule."""
