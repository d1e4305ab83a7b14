"""Readers of calibration files. `files.read_calibration` recognises the format, and calls one of them."""
