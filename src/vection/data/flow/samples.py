"""Loading a flow sample from its row in a manifest.

A sample has `frame1` and `frame2`. It may have `flow`, and a `mask` that is false on the pixels to ignore.
"""

import cv2

from vection.core.tasks import FLOW, Arrays, Row
from vection.data.flow.synthetic.detailed.scene import detailed_scene
from vection.data.flow.synthetic.fixed_camera import fixed_camera_scene
from vection.data.flow.synthetic.full.scene import full_scene
from vection.data.flow.synthetic.remix import remix
from vection.data.flow.synthetic.rich_scenes import rich_scene
from vection.data.flow.synthetic.scenes import scene
from vection.data.flow.synthetic.traffic import traffic_scene
from vection.formats.flow import read_true_flow
from vection.formats.images import check_same_size, read_frames, read_image

FRAMES = FLOW.frames
FILES = (*FRAMES, "flow", "invalid", "mask", "backdrop")
"""The columns of a manifest that name files."""
_STYLES = {
    "plain": scene,
    "rich": rich_scene,
    "full": full_scene,
    "detailed": detailed_scene,
    "fixed": fixed_camera_scene,
    "traffic": traffic_scene,
}


def load(row: Row, labels: bool = True) -> Arrays:
    """Read a row's files, or draw its synthetic scene. Without `labels`, the true flow is left out."""
    if "seed" in row:
        sample = _generate(row)
        return sample if labels else {name: sample[name] for name in FRAMES}
    sample = dict(zip(FRAMES, read_frames([row[name] for name in FRAMES]), strict=True))
    if labels and "flow" in row:
        sample["flow"] = read_true_flow(row["flow"], row.get("invalid"))
    check_same_size({row[name]: values for name, values in sample.items()})
    if "mask" in row:
        size = sample["frame1"].shape[1::-1]
        sample["mask"] = cv2.resize(read_image(row["mask"])[..., 0], size) > 127
    return sample


def _generate(row: Row) -> Arrays:
    """Render the synthetic flow sample of a manifest row from its seed, and from any real frame it names."""
    seed, size = int(row["seed"]), (int(row["height"]), int(row["width"]))
    if "backdrop" in row:
        [picture] = read_frames([row["backdrop"]])
        return remix(seed, picture, size, row["speed"], (row["noise"], row.get("colourNoise", 0)))
    return _STYLES[row.get("style", "plain")](seed, size, row["speed"])
