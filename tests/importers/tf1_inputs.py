"""The seeded weights and inputs on which UnsupFlownet's and the driving agent's own code were run.

`unsupflownet.json` and `cil.json` have the names and shapes of their variables, and their results.
`RandomState` is used because its streams are the same in every version of NumPy.
"""

import json
import zlib
from pathlib import Path

import numpy as np


def reference(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


def noise(name, shape):
    """From -1 to 1."""
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape).astype(np.float32)


def weight(name, shape):
    """Kernels keep the size of the activations, so that every layer shows in the result."""
    values = noise(name, shape)
    if name.endswith("moving_variance"):
        return 2**values
    if len(shape) < 2:
        return 0.2 * values + (0.4 if shape in ([1], [3]) else 0)  # The controls come out within range.
    inputs = 4 * shape[3] if "deconv" in name else int(np.prod(shape[:-1]))
    return values * (0.5 if shape[-1] in (1, 3) else 6) ** 0.5 / inputs**0.5


def weights(shapes):
    return {name: weight(name, shape) for name, shape in shapes.items()}


def image(name, height, width):
    """Blocks of colour, with a grain that shows any difference in resizing."""
    blocks = noise(name, (height // 12 + 1, width // 12 + 1, 3)).repeat(12, 0).repeat(12, 1)
    return (128 + 90 * blocks[:height, :width] + 35 * noise(f"{name} grain", (height, width, 3))).astype("u1")


def flow(name, height, width):
    """Much of it leaves the frame, and some ends exactly on the outermost pixels."""
    values = 5 * noise(name, (height // 4 + 1, width // 4 + 1, 2)).repeat(4, 0).repeat(4, 1)[:height, :width]
    values = values + noise(f"{name} grain", (height, width, 2))
    values[5, 5], values[6, -6] = (-5, 0.5), (5, 0.5)
    return values
