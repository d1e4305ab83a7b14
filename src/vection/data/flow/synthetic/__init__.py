"""Synthetic scenes with exact optical flow.

Prepared data stores only a scene's seed, so a style must never change its pixels. That fixes every number
in this package, and also the order in which random numbers are drawn. New scenes must be a new style.

Conventions:
    A point is (x, y) in pixels, and `extent` is a frame's (width, height) as an array.
    A motion is a 3×3 homography from the first frame to the second.
    `a * b ** rng.random()` is log-uniform from a to a × b, and `a * b ** -rng.random()` from a / b to a.
"""
