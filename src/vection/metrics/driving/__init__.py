"""Scores and pictures of driving controls."""
