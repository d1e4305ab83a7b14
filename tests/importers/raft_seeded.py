"""The seeded weights and sample on which RAFT's authors' code and torchvision's were run."""

import numpy as np


def seeded_weights(shapes):
    rng, weights = np.random.default_rng(0), {}
    for name, shape in sorted(shapes.items()):
        x = rng.standard_normal(shape, np.float32)
        if len(shape) == 4:
            weights[name] = x * np.float32((x.size / shape[0]) ** -0.5)
        elif shape:  # Scales and variances are near 1; biases and means near 0.
            weights[name] = np.exp(0.2 * x) if name.endswith(("weight", "var")) else 0.1 * x
        else:
            weights[name] = np.array(0)
    aliases = (name for name in weights if name.startswith("cnet") and "downsample.1" in name)
    return weights | {name: weights[name.replace("downsample.1", "norm3")] for name in aliases}


def seeded_batch(height, width):
    """Two pairs of noise. The truth has unknown pixels, and some that move too far to count."""
    rng = np.random.default_rng(1)
    frames = rng.integers(0, 256, (2, height, width, 3), np.uint8)
    flow = 5 * rng.standard_normal((2, height, width, 2), np.float32)
    flow[0, :20], flow[1, :, :30] = np.nan, 290
    return {"frame1": frames, "frame2": np.roll(frames, (3, -5), (1, 2)), "flow": flow}


def probes(flow):
    """The first pair's flow at its corners and at a few pixels between them."""
    return np.asarray(flow)[0, [0, 0, -1, -1, 37, 70], [0, -1, 0, -1, 90, 21]]
