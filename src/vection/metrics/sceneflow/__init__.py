"""Scores and pictures of stereo scene flow."""
