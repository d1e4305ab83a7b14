"""Loading a driving sample from its row in a manifest.

A sample has `image`, `speed`, `command` and `steer`. It may have `throttle` and `brake`.

`speed` is the policy's input, and `measuredSpeed` is the car's true speed. They differ only where the
simulator's expert was asked what it would do at another speed. Where a log has no speed, `speed` is 0 and
`measuredSpeed` is absent.
"""

import numpy as np

from vection.core.tasks import DRIVING, Arrays, Row
from vection.data.driving import hdf5
from vection.formats.images import read_image

FRAMES = FILES = ("image",)


def load(row: Row, labels: bool = True) -> Arrays:
    """Read a row's image, speed and command; and with `labels`, its recorded controls and measured speed."""
    image = hdf5.read_frame(row["image"], int(row["index"])) if "index" in row else read_image(row["image"])
    sample = {"image": image, "speed": np.array(row.get("speed", 0), np.float32)}
    sample["command"] = np.array(row.get("command", 0), np.int32)
    if labels:
        sample |= {name: np.array(row[name], np.float32) for name in DRIVING.outputs if name in row}
        if "speed" in row:
            sample["measuredSpeed"] = np.array(row.get("measuredSpeed", row["speed"]), np.float32)
    return sample
