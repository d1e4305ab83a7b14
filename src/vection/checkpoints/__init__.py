"""Checkpoints: their file format, their names, and the settings that they hold."""
