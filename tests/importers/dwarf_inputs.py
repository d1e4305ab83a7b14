"""The seeded weights, views and truth that the authors' DWARF was given. Only NumPy, as it was run there."""

import numpy as np


def weights(shapes):
    """Strong enough that every cost volume counts, and that the warps leave the frame."""
    rng, found = np.random.RandomState(0), {}
    for name, shape in sorted(shapes.items()):
        values = rng.standard_normal(shape)
        if len(shape) == 1:
            gain = 0.05
        elif "/upsample" in name:
            gain = (shape[3] * 4) ** -0.5
        else:
            gain = (1.65 if "/Encoder/" in name else 1.1) * np.prod(shape[:3]) ** -0.5
        found[name] = (gain * values).astype(np.float32)
    return found


def views(height, width):
    """left1, right1, left2 and right2: shifted parts of one picture of coloured squares."""
    rng = np.random.RandomState(1)
    picture = rng.randint(200, size=(height // 8 + 3, width // 8 + 3, 3)).repeat(8, 0).repeat(8, 1)
    picture = (picture + rng.randint(56, size=picture.shape)).astype(np.uint8)
    return [picture[y : y + height, x : x + width] for y, x in ((0, 2), (0, 9), (3, 0), (3, 11))]


def truth(height, width, known):
    """Flow and both disparities, [height, width, 4]. Each is known at about this share of the pixels."""
    rng = np.random.RandomState(2)
    ramp = np.linspace(0.2, 1, width)[:, None]
    values = rng.uniform([-20, -20, 1, 1], 40, (height, width, 4)) * ramp
    values[(rng.random_sample((height, width, 3)) > known)[..., [0, 0, 1, 2]]] = np.nan
    return values.astype(np.float32)
