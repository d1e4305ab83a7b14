"""Driving data: recorded logs, the simulator, and the training examples that are made from them."""
