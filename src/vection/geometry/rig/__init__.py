"""Geometry in metres: calibration files, rectification and 3D points. Training uses none of it."""
