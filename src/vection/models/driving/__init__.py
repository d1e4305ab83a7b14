"""Driving networks and their loss. To add one, write a file here and list it in `models/tasks.py`."""
