"""From a manifest's row to a driving sample.

A sample has `image`, `speed`, `command` and `steer`. It may have `throttle` and `brake`. Where a
log has no speed, `speed` is 0 and `measuredSpeed` is absent. The two differ only where the simulator's
expert was asked what it would do at another speed.
"""

import numpy as np

from vection.core.tasks import DRIVING, Arrays, Row
from vection.data.driving import hdf5
from vection.formats.images import read_image

FRAMES = FILES = ("image",)


def load(row: Row, labels: bool = True) -> Arrays:
    image = hdf5.read_frame(row["image"], int(row["index"])) if "index" in row else read_image(row["image"])
    sample = {"image": image, "speed": np.array(row.get("speed", 0), np.float32)}
    sample["command"] = np.array(row.get("command", 0), np.int32)
    if labels:
        sample |= {name: np.array(row[name], np.float32) for name in DRIVING.outputs if name in row}
        if "speed" in row:
            sample["measuredSpeed"] = np.array(row.get("measuredSpeed", row["speed"]), np.float32)
    return sample
