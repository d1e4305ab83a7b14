"""`vection import`: published checkpoints as kept models. `system.py` says how to add a network."""
