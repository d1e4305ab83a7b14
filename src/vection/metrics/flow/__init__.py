"""Scores and pictures of optical flow."""
