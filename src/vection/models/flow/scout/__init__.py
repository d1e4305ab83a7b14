"""Scout, which learns in minutes: the compact network's block, a wide search, and a light refiner.

Start with `model.py`. The parts pass on *estimates*, which `flow/uncertainty.py` describes.
"""
