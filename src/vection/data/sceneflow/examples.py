"""From a scene-flow sample to a training example."""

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
    """All four views get one crop, zoom and top-bottom flip, which keeps them rectified.

    Returns:
        At the crop's size: the views; `flow`; and both disparities, [height, width, 1].
    """
    options, size = params.augment, sample["left1"].shape[:2]
    if options.rotate or options.relative or options.flip[0]:
        raise VectionError(
            "params.yaml: augment.rotate, augment.relative and the first of augment.flip must be 0 "
            "for scene flow, because they would break the stereo geometry"
        )
    view = random_view(size, rng, options)
    views = [crop_image(sample[name], view, options.crop, options.reflect) for name in SCENEFLOW.inputs]
    if options.relight_chance and rng.random() < options.relight_chance:
        views = [_relight(image, rng) for image in views]
    found = dict(zip(SCENEFLOW.inputs, recolour(views, rng, options), strict=True))
    found["flow"] = crop_flow(sample.get("flow", np.full((*size, 2), np.nan, "f4")), view, view, options.crop)
    for name in ("disparity1", "disparity2"):
        disparity = sample.get(name, np.full(size, np.nan, "f4"))
        disparity = _swollen(crop_truth(disparity, view, options.crop), options.swell)
        found[name] = disparity[..., None] / np.float32(view[0, 0])
    return found


def _swollen(disparity: np.ndarray, pixels: int) -> np.ndarray:
    """The greatest known disparity within `pixels`. Unknown ones (NaN) stay unknown.

    A network that matches at half size loses poles and rails, and wears objects' edges away.
    """
    if not pixels:
        return disparity
    return np.maximum(disparity, cv2.dilate(np.nan_to_num(disparity), np.ones((2 * pixels + 1,) * 2)))


def _relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """DWARF's change of gamma, brightness and colour, with the authors' ranges."""
    gamma, brightness, colour = rng.uniform(0.8, 1.2), rng.uniform(0.5, 2), rng.uniform(0.8, 1.2, 3)
    curve = np.linspace(0, 1, 256)[:, None] ** gamma * brightness * colour
    return cv2.LUT(image, (255 * curve.clip(0, 1) + 0.5).astype(np.uint8)[None])
