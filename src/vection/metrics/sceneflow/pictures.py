"""Pictures of a scene-flow prediction, and of a training batch."""

import numpy as np

from vection.core.tasks import SCENEFLOW, Arrays
from vection.data.sceneflow.samples import is_still
from vection.metrics.error_maps import error_maps
from vection.metrics.flow.colour import colour_scale, flow_to_color, heat

SHOWN = 8
"""The most examples of a batch that are drawn."""


def disparity_pictures(disparities: list[np.ndarray]) -> list[np.ndarray]:
    """Draw disparity maps in RGB, all on the scale of the first. Nearer is brighter."""
    known = disparities[0][np.isfinite(disparities[0])]
    limit = max(1, 1.1 * float(np.percentile(known, 99))) if known.size else 1
    return [heat(disparity, limit) for disparity in disparities]


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    """Draw a scene-flow sample's views, and each output with its truth and error, as RGB by caption."""
    errors = error_maps("sceneflow", sample, prediction)
    views, outputs = (2, 1) if is_still(sample) else (3, 3)
    pictures = {name: sample[name] for name in list(SCENEFLOW.inputs)[:views]}
    for name in list(SCENEFLOW.outputs)[:outputs]:
        fields = {f"true {name}": sample[name]} if name in sample else {}
        fields[name] = prediction[name]
        if name == "flow":
            scale = colour_scale(next(iter(fields.values())))
            drawn = [flow_to_color(flow, scale) for flow in fields.values()]
        else:
            drawn = disparity_pictures(list(fields.values()))
        pictures |= dict(zip(fields, drawn, strict=True))
        if name in sample:
            pictures[f"{name} error"] = errors[f"{name} error"].picture()
    return pictures


def draw_batch(batch: Arrays) -> np.ndarray:
    """Draw a batch as one picture, with a row for each example: the views, the disparities and the flow."""
    rows = []
    for i, flow in enumerate(batch["flow"][:SHOWN]):
        disparities = disparity_pictures([batch[name][i, ..., 0] for name in ("disparity1", "disparity2")])
        rows.append(
            np.hstack([*(batch[name][i] for name in SCENEFLOW.inputs), *disparities, flow_to_color(flow)])
        )
    return np.vstack(rows)
