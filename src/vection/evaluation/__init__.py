"""The evaluate stage, for any task."""
