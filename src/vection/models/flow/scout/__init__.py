"""Scout, an optical flow network that learns in minutes: coarse-to-fine updates, a search and a refiner.

Start with `model.py`. The parts pass on *estimates*, which `flow/uncertainty.py` describes.
"""
