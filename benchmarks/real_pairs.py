"""Loading the real frame pairs that the benchmarks score on.

Each has `frame1` and `frame2`, and most have `flow`, which is NaN where unknown. `data` is the folder of the
real samples.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import vection
from vection.core.tasks import Arrays
from vection.data.flow.synthetic.layers import shift
from vection.data.preparing import prepare
from vection.formats.images import read_image
from vection.geometry.image.warping import pixels, round_trip
from vection.params.data import DataParams

DATASETS = ("middlebury", "sintel", "flyingchairs", "kitti2012", "kitti2015")
MORE = ("more_flow/sintel", "more_flow/kitti2015")
CLIPS = {
    "kitti_footage/*.jpg": (0, 4, 8),
    "kitti_raw/**/image_02/data/*": (0, 36, 72, 100),
    "kitti_odometry/**/image_0/*": (0, 24, 48),
    "badja/**/*.jpg": (2, 14, 26, 38),
}
"""Footage without truth, and the first frame of each pair that is taken from it."""


def labelled(data: Path, folder: str) -> list[Arrays]:
    """Load every pair of the public dataset in `data / folder`, whose last name is its format."""
    with TemporaryDirectory() as scratch:
        options = DataParams(format=Path(folder).name, path=data / folder)
        samples = prepare("flow", options, Path(scratch), "evaluate")
        return [samples.load(index) for index in range(len(samples))]


def with_truth(data: Path) -> Iterator[Arrays]:
    """Yield every pair that has a public dataset's true flow."""
    for folder in (*DATASETS, *MORE):
        yield from labelled(data, folder)
    yield from kitti_pairs(data / "more_flow/kitti2012/training")


def kitti_pairs(training: Path) -> Iterator[Arrays]:
    """Yield the pairs of a KITTI `training` folder, with `flow_occ` as the truth, or else `flow_noc`."""
    for first in sorted(training.glob("image_[02]/*_10.png")):
        truth = max(training.glob(f"flow_*/{first.name}"))
        yield pair(first, first.with_stem(f"{first.stem[:-1]}1")) | {"flow": vection.read_flow(truth)}


def stereo_as_flow(data: Path) -> Iterator[Arrays]:
    """Yield stereo pairs as flow pairs: from the left view to the right, a pixel moves by its disparity."""
    kitti = data / "kitti2015_stereo/training"
    views = [
        (kitti / "image_2" / truth.name, kitti / "image_3" / truth.name, truth, 256)
        for truth in sorted((kitti / "disp_noc_0").iterdir())
    ]
    for scene in sorted((data / "middlebury_stereo").iterdir()):
        scale = int((scene / "info.txt").read_text().split()[0])
        views.append((scene / "imL.png", scene / "imR.png", scene / "groundtruth.png", scale))
    for scene in sorted((data / "middlebury_2005_2006").iterdir()):
        views.append((scene / "view1.png", scene / "view5.png", scene / "disp1.png", 3))
    for left, right, truth, scale in views:
        disparity = cv2.imread(str(truth), cv2.IMREAD_ANYDEPTH) / np.float32(scale)
        disparity[disparity == 0] = np.nan
        yield pair(left, right) | {"flow": np.stack([-disparity, 0 * disparity], -1)}


def footage(data: Path) -> Iterator[Arrays]:
    """Yield the pairs of real video that `CLIPS` lists. They have no `flow`."""
    for pattern, firsts in CLIPS.items():
        frames = sorted(data.glob(pattern))
        yield from (pair(*frames[first : first + 2]) for first in firsts)


def model_labelled(data: Path, teacher: Path) -> Iterator[Arrays]:
    """Yield the footage with the export `teacher`'s flow, kept where its backward flow agrees with it."""
    label = vection.load(teacher)
    for frames in footage(data):
        forward = label(frames["frame1"], frames["frame2"])
        backward = label(frames["frame2"], frames["frame1"])
        _, agreement = round_trip(forward, backward)
        yield frames | {"flow": np.where(agreement[..., None] > 0.5, forward, np.nan)}


def known_motion(data: Path) -> Iterator[Arrays]:
    """Yield pairs with large, exactly known motion, made by moving photographs.

    The background pans by 5 to 25% of its width, turns and zooms, behind three pieces of another photograph.
    """
    rng = np.random.default_rng(0)
    photographs = [frames["frame1"] for frames in footage(data)]
    for index, photograph in enumerate(photographs):
        extent = np.array(photograph.shape[1::-1]) * 3 // 4
        angle = rng.uniform(0, 2 * np.pi)
        length = np.interp(index % 5, [0, 4], [0.05, 0.25]) * extent[0]
        pan = length * np.array([np.cos(angle), np.sin(angle) * extent[1] / extent[0]])
        layers = [(photograph, None, shift(-extent / 6 - pan / 2), _motion(rng, extent / 2, pan))]
        for radius in (60, 30, 15):
            source = photographs[index - 5]
            centre = rng.uniform(0.25, 0.75, 2) * extent
            at = (rng.uniform(0.3, 0.7, 2) * source.shape[1::-1]).astype(int)
            axes = (radius * 3 // 2, radius)
            mask = cv2.ellipse(0 * source[..., 0], at, axes, rng.uniform(0, 180), 0, 360, 255, -1)
            move = _motion(rng, centre, pan + rng.normal(0, 20, 2))
            layers.append((source, mask, shift(centre - at), move))
        yield _composed(layers, extent, rng)


def _motion(rng: np.random.Generator, centre: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Draw a homography that turns and zooms a little about `centre`, and then shifts by `offset`."""
    turn = cv2.getRotationMatrix2D(tuple(centre), rng.normal(0, 3), np.exp(rng.normal(0, 0.06)))
    return shift(offset) @ np.vstack([turn, [0, 0, 1]])


def _composed(layers: list[tuple], extent: np.ndarray, rng: np.random.Generator) -> Arrays:
    """Paint layers into two frames, each with its own noise, and compute the flow between the frames.

    A layer is a picture, its mask or None, its homography into the first frame, and its motion from there.
    """
    grid = pixels(*extent[::-1])
    frames = np.zeros((2, *extent[::-1], 3))
    flow = np.zeros_like(grid)
    for picture, mask, place, move in layers:
        for view, matrix in enumerate((place, move @ place)):
            drawn = cv2.warpPerspective(
                picture, matrix, extent, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
            cover = np.ones(extent[::-1]) if mask is None else cv2.warpPerspective(mask, matrix, extent) / 255
            frames[view] += cover[..., None] * (drawn - frames[view])
            if view == 0:
                flow[cover > 0.5] = (cv2.perspectiveTransform(grid, move) - grid)[cover > 0.5]
    first, second = (frames + rng.normal(0, 2, frames.shape)).round().clip(0, 255).astype(np.uint8)
    return {"frame1": first, "frame2": second, "flow": flow}


def pair(first: Path, second: Path) -> Arrays:
    """Read two image files as a sample's `frame1` and `frame2`."""
    return {"frame1": read_image(first), "frame2": read_image(second)}
