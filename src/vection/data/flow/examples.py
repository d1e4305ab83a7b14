"""From a flow sample to a training example."""

from collections.abc import Container

import numpy as np

from vection.core.tasks import FLOW, Arrays
from vection.data.augment.geometric import crop_flow, crop_image, crop_truth, nudged, random_view
from vection.data.augment.photometric import erase, recolour
from vection.params.schema import Params


def example(
    sample: Arrays, rng: np.random.Generator, params: Params, reads: Container[str] | None = None
) -> Arrays:
    """
    Returns:
        At the crop's size: `frame1` and `frame2`, for the network; `clean1` and `clean2`, the same
        without photometric changes; `usable1` and `usable2`, [height, width, 1], 0 on padding and
        masked pixels; and `flow`, NaN where unknown.
    """
    options, size = params.augment, sample["frame1"].shape[:2]
    view1 = random_view(size, rng, options)
    view2 = nudged(view1, rng, options)
    clean = [
        crop_image(sample["frame1"], view1, options.crop),
        crop_image(sample["frame2"], view2, options.crop),
    ]
    found = dict(zip(FLOW.frames, recolour(clean, rng, options), strict=True))
    if options.erase and rng.random() < options.erase:
        erase(found["frame2"], size, view2, rng)
    if reads is None or "flow" in reads:
        known = "flow" in sample
        found["flow"] = (
            crop_flow(sample["flow"], view1, view2, options.crop)
            if known
            else np.full((*options.crop, 2), np.nan, np.float32)
        )
    if reads is None or any(name in reads for name in ("clean1", "clean2", "usable1", "usable2")):
        mask = sample.get("mask", np.ones(size)).astype(np.float32)
        for number, image, view in zip((1, 2), clean, (view1, view2), strict=True):
            found[f"clean{number}"] = image
            found[f"usable{number}"] = np.nan_to_num(crop_truth(mask, view, options.crop))[..., None]
    return found
