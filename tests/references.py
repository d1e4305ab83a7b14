"""Plain NumPy versions of the tensor operations, one pixel at a time. Arrays have no batch axis."""

import numpy as np
from scipy.ndimage import map_coordinates


def warp(image, flow):
    y, x = np.indices(flow.shape[:2])
    at = [y + flow[..., 1], x + flow[..., 0]]
    return np.dstack(
        [map_coordinates(channel, at, order=1, mode="nearest") for channel in image.transpose(2, 0, 1)]
    )


def correlate(first, second, rows, columns, depth=0):
    """Displacements in the order: channels, rows, columns."""
    height, width, channels = first.shape
    steps = [range(-reach, reach + 1) for reach in (depth, rows, columns)]
    shifts = [(d, down, right) for d in steps[0] for down in steps[1] for right in steps[2]]
    costs = np.zeros((height, width, len(shifts)))
    for y, x, c in np.ndindex(first.shape):
        for index, (d, down, right) in enumerate(shifts):
            if 0 <= y + down < height and 0 <= x + right < width and 0 <= c + d < channels:
                costs[y, x, index] += first[y, x, c] * second[y + down, x + right, c + d]
    return costs


def block_means(truth, factor):
    """The mean of the known pixels of each block; NaN where there is none."""
    height, width, channels = truth.shape
    blocks = truth.reshape(height // factor, factor, width // factor, factor, channels)
    return np.ma.masked_invalid(blocks).mean((1, 3)).filled(np.nan)
