"""Augmenting a scene-flow sample into a training example."""

from collections.abc import Container

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import SCENEFLOW, Arrays
from vection.data.augment.geometric import crop_flow, crop_image, crop_truth, random_view
from vection.data.augment.photometric import recolour
from vection.params.schema import Params


def example(
    sample: Arrays, rng: np.random.Generator, params: Params, reads: Container[str] | None = None
) -> Arrays:
    """Crop, zoom and recolour a scene-flow sample at random, as `params.augment` says.

    All four views get the same crop, zoom and top-bottom flip, which keeps them rectified.

    Returns:
        At the crop's size: the views; `flow`; and both disparities, [height, width, 1]. Unknown truth is NaN.
    """
    options = params.augment
    size = sample["left1"].shape[:2]
    if options.rotate or options.relative or options.flip[0]:
        raise VectionError(
            "params.yaml: augment.rotate, augment.relative and the first of augment.flip must be 0 "
            "for scene flow, because they would break the stereo geometry"
        )
    view = random_view(size, rng, options)
    views = [crop_image(sample[name], view, options.crop, options.reflect) for name in SCENEFLOW.inputs]
    if options.relight_chance and rng.random() < options.relight_chance:
        views = [_relight(image, rng) for image in views]
    arrays = dict(zip(SCENEFLOW.inputs, recolour(views, rng, options), strict=True))
    flow = sample.get("flow", np.full((*size, 2), np.nan, np.float32))
    arrays["flow"] = crop_flow(flow, view, view, options.crop)
    horizontal_scale = np.float32(view[0, 0])  # The sample's pixels in one pixel of the crop.
    for name in ("disparity1", "disparity2"):
        disparity = sample.get(name, np.full(size, np.nan, np.float32))
        disparity = _dilated(crop_truth(disparity, view, options.crop), options.swell)
        arrays[name] = disparity[..., None] / horizontal_scale
    return arrays


def _dilated(disparity: np.ndarray, radius: int) -> np.ndarray:
    """Dilate a disparity map: each pixel takes the greatest known value within `radius`. NaN stays NaN.

    This offsets a bias of networks that match at half size: they lose thin objects, and erode edges.
    """
    if not radius:
        return disparity
    side = 2 * radius + 1
    return np.maximum(disparity, cv2.dilate(np.nan_to_num(disparity), np.ones((side, side))))


def _relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change one view's gamma, brightness and colour at random, within the ranges of DWARF's authors."""
    gamma = rng.uniform(0.8, 1.2)
    brightness = rng.uniform(0.5, 2)
    colour = rng.uniform(0.8, 1.2, 3)
    curve = np.linspace(0, 1, 256)[:, None] ** gamma * brightness * colour
    return cv2.LUT(image, (255 * curve.clip(0, 1) + 0.5).astype(np.uint8)[None])
