"""Synthetic scenes must keep their pixels and their truth, because prepared data stores only their seeds.

OpenCV may round differently by a grey level on another CPU, so a hash would not do. Instead, each scene is
reduced to the means of small blocks, and those are compared with `pinned_scenes.npz` within a tolerance.

If a test here fails, undo the change, or make it a new style. To pin a new style, add it to `STYLES` and run
`python tests/data/test_pinned_scenes.py`, which never replaces the values that are already there.
"""

from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import skimage.data

from vection.data.flow import samples as flow
from vection.data.flow.synthetic.remix import remix
from vection.data.sceneflow import samples as sceneflow
from vection.driving.simulator import DrivingEnv

PINNED = Path(__file__).with_name("pinned_scenes.npz")
HEIGHT, WIDTH = 64, 96
BLOCK = 16
IMAGE_TOLERANCE = 1  # Grey levels.
TRUTH_TOLERANCE = 0.1  # Pixels: enough for one pixel on an object's edge to change its owner.
OCCLUSION_TOLERANCE = 0.01  # A fraction of the block.


def rows(count, **cells):
    return [{"seed": seed, "height": HEIGHT, "width": WIDTH, "speed": 24, **cells} for seed in range(count)]


def full_with_few_drawings(count=40, style="full", **cells):
    """Reach a style's rare parts, without taking ten seconds to paint all of the `full` style's drawings."""
    with patch("vection.data.flow.synthetic.full.drawings.COUNT", 14):
        return [flow.load(row) for row in rows(count, style=style, **cells)]


def full_and_fast():
    """Reach long motion blur. The flow is left out, as one edge pixel would exceed its tolerance."""
    return [{name: scene[name] for name in flow.FRAMES} for scene in full_with_few_drawings(16, speed=120)]


def remixed():
    """Remix a clean picture, which is cut up; and one that is said to be noisy, which mostly lends light."""
    picture = skimage.data.astronaut()[:200, 100:360]
    return [remix(seed, picture, (HEIGHT, WIDTH), 6, (20 if seed > 7 else 1, 0.5)) for seed in range(12)]


def driven():
    """Take the camera's picture after three seconds, in an empty town and in each climate with traffic."""
    seen = []
    for traffic, weather in ((False, "clear"), (True, "varied"), (True, "unseen")):
        env = DrivingEnv(traffic, weather)
        for seed in range(4 if traffic else 1):
            env.begin(seed)
            for _ in range(30):
                env.advance(np.array([1, 0]))
            seen.append({"image": env.render()})
    return seen


STYLES = {
    "plain": lambda: [flow.load(row) for row in rows(12)],
    "rich": lambda: [flow.load(row) for row in rows(24, style="rich")],
    "full": lambda: [flow.load(row) for row in rows(1, style="full")],
    "fullWithFewDrawings": full_with_few_drawings,
    "fullAndFast": full_and_fast,
    "detailed": lambda: full_with_few_drawings(24, "detailed"),
    "fixed": lambda: full_with_few_drawings(16, "fixed"),
    "traffic": lambda: full_with_few_drawings(16, "traffic"),
    "remixed": remixed,
    "sceneflow": lambda: [sceneflow.load(row) for row in rows(6, disparity=16)],
    "driving": driven,
}


def block_means(values):
    blocks = (values.shape[1] // BLOCK, values.shape[0] // BLOCK)
    return cv2.resize(values.astype(np.float32), blocks, interpolation=cv2.INTER_AREA)


def summary(scenes):
    """Reduce scenes to {name: (block means, [scenes, rows, columns, ...], and their tolerance)}."""
    found = {}
    for name, first in scenes[0].items():
        arrays = [scene[name] for scene in scenes]
        tolerance = {"uint8": IMAGE_TOLERANCE, "float32": TRUTH_TOLERANCE, "bool": OCCLUSION_TOLERANCE}
        found[name] = np.array([block_means(array) for array in arrays]), tolerance[first.dtype.name]
        if first.dtype == np.uint8:  # Blur, sharpening and noise leave the means alone, but not the edges.
            edges = [np.abs(np.diff(array.mean(-1), append=0)) for array in arrays]
            found[f"{name}.edges"] = np.array([block_means(edge) for edge in edges]), IMAGE_TOLERANCE
    return found


@pytest.mark.parametrize("style", STYLES)
def test_a_style_keeps_its_pixels_and_its_truth(style):
    found = summary(STYLES[style]())
    with np.load(PINNED) as pinned:
        assert {f"{style}.{name}" for name in found} == {key for key in pinned if key.startswith(f"{style}.")}
        for name, (means, tolerance) in found.items():
            np.testing.assert_allclose(means, pinned[f"{style}.{name}"], 0, tolerance, err_msg=name)


if __name__ == "__main__":
    drawn = {
        f"{style}.{name}": means.astype(np.float16)
        for style, draw in STYLES.items()
        for name, (means, _) in summary(draw()).items()
    }
    np.savez_compressed(PINNED, **drawn | (dict(np.load(PINNED)) if PINNED.exists() else {}))
