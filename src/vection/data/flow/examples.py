"""Augmenting a flow sample into a training example."""

from collections.abc import Container

import numpy as np

from vection.core.tasks import FLOW, Arrays
from vection.data.augment.geometric import crop_flow, crop_image, crop_truth, nudged, random_view
from vection.data.augment.photometric import erase, recolour
from vection.params.schema import Params


def example(
    sample: Arrays, rng: np.random.Generator, params: Params, reads: Container[str] | None = None
) -> Arrays:
    """Crop, transform and recolour a flow sample at random, as `params.augment` says.

    Args:
        sample: two frames, and perhaps `flow` and `mask`.
        rng: decides the augmentation.
        params: the run's settings.
        reads: the names that the loss reads, so that other arrays need not be made. None makes them all.

    Returns:
        At the crop's size: `frame1` and `frame2`, for the network; `clean1` and `clean2`, the same
        without photometric changes; `usable1` and `usable2`, [height, width, 1], 0 on padding and
        masked pixels; and `flow`, NaN where unknown.
    """
    options = params.augment
    size = sample["frame1"].shape[:2]
    view1 = random_view(size, rng, options)
    view2 = nudged(view1, rng, options)
    clean = [
        crop_image(sample["frame1"], view1, options.crop),
        crop_image(sample["frame2"], view2, options.crop),
    ]
    arrays = dict(zip(FLOW.frames, recolour(clean, rng, options), strict=True))
    if options.erase and rng.random() < options.erase:
        erase(arrays["frame2"], size, view2, rng)
    if reads is None or "flow" in reads:
        if "flow" in sample:
            arrays["flow"] = crop_flow(sample["flow"], view1, view2, options.crop)
        else:
            arrays["flow"] = np.full((*options.crop, 2), np.nan, np.float32)
    if reads is None or any(name in reads for name in ("clean1", "clean2", "usable1", "usable2")):
        mask = sample.get("mask", np.ones(size)).astype(np.float32)
        for number, image, view in zip((1, 2), clean, (view1, view2), strict=True):
            arrays[f"clean{number}"] = image
            arrays[f"usable{number}"] = np.nan_to_num(crop_truth(mask, view, options.crop))[..., None]
    return arrays
