"""Scene-flow networks and their losses. To add one, write a file here and list it in `models/tasks.py`."""
