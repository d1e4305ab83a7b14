"""Finding finished runs, comparing them, and keeping their models."""
