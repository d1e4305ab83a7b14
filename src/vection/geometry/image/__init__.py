"""Geometry in pixels, which needs no calibration: warping, and classical matching."""
