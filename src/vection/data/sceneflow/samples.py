"""Loading a scene-flow sample from its row in a manifest.

A sample has the four views. It may have `disparity1`, `disparity2` and `flow`, and `objects`,
which is not 0 on the foreground. All of these are given at the pixels of `left1`.

A stereo pair without a second moment is called a still. Its two views are repeated as the later two.
"""

from pathlib import Path

import numpy as np

from vection.core.tasks import SCENEFLOW, Arrays, Row
from vection.formats.disparity import read_disparity, read_grey_disparity
from vection.formats.flow import read_true_flow
from vection.formats.images import check_same_size, read_frames, read_png

FRAMES = tuple(SCENEFLOW.inputs)
FILES = (*FRAMES, "disparity1", "disparity2", "flow", "objects", "change", "calibration")
"""The columns of a manifest that name files."""


def still(left: Path, right: Path) -> Row:
    """Return the four frame columns of a manifest row for a single stereo pair, which is used twice."""
    return dict(zip(FRAMES, (left, right, left, right), strict=True))


def is_still(sample: Row | Arrays) -> bool:
    """Tell whether a row, or a loaded sample, has the same stereo pair at both moments."""
    return all(np.array_equal(sample[f"{side}1"], sample[f"{side}2"]) for side in ("left", "right"))


def load(row: Row, labels: bool = True) -> Arrays:
    """Read a row's files, or draw its synthetic scene. Without `labels`, only the four views are given."""
    if "seed" in row:
        from vection.data.sceneflow.scenes import scene  # Its photographs are not in the runtime install.

        size = (int(row["height"]), int(row["width"]))
        sample = scene(int(row["seed"]), size, row["speed"], row["disparity"])
        return sample if labels else {name: sample[name] for name in FRAMES}
    sample = dict(zip(FRAMES, read_frames([row[name] for name in FRAMES]), strict=True))
    if labels:
        sample |= read_truth(row)
    check_same_size({row[name]: values for name, values in sample.items() if name in row})
    return sample


def read_truth(row: Row, png: str | None = None) -> Arrays:
    """Read whichever ground truth a scene-flow sample has: its disparities, flow and object mask.

    `png` names the encoding of a flow PNG, as for `read_flow`.
    """
    if "levels" in row:
        return {"disparity1": read_grey_disparity(row["disparity1"], row["levels"])}
    truth: Arrays = {name: read_disparity(row[name]) for name in ("disparity1", "disparity2") if name in row}
    if "change" in row:
        # Only FlyingThings3D has this column. Its subset stores the left view's disparity, and the
        # change, negated. Its cameras are parallel, so the true sign is known to be positive.
        first = truth["disparity1"]
        second = read_disparity(row["disparity1"], row["change"])
        sign = -1 if np.count_nonzero(first < 0) > first.size / 2 else 1
        truth = {"disparity1": sign * first, "disparity2": sign * second}
    if "flow" in row:
        truth["flow"] = read_true_flow(row["flow"], row.get("invalid"), png)
    if "objects" in row:
        truth["objects"] = read_png(row["objects"])
    return truth
