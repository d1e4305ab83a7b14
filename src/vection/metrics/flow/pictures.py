"""Pictures of a flow prediction, and of a training batch."""

import numpy as np

from vection.core.tasks import Arrays
from vection.metrics.error_maps import error_maps
from vection.metrics.flow.colour import colour_scale, flow_to_color, heat

SHOWN = 16
"""The most examples of a batch that are drawn."""


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    """Draw a flow sample's frames, truth, prediction, error and confidence, as RGB images by caption."""
    pictures = {"frame 1": sample["frame1"], "frame 2": sample["frame2"]}
    scale = colour_scale(sample.get("flow", prediction["flow"]))
    if "flow" in sample:
        pictures["truth"] = flow_to_color(sample["flow"], scale)
    pictures["prediction"] = flow_to_color(prediction["flow"], scale)
    for caption, errors in error_maps("flow", sample, prediction).items():
        pictures[caption] = errors.picture()
    if "confidence" in prediction:
        pictures["confidence"] = heat(prediction["confidence"], 1)
    return pictures


def draw_batch(batch: Arrays) -> np.ndarray:
    """Draw a batch as one picture, with a row for each example: both frames, and any truth."""
    columns = [list(batch[name][:SHOWN]) for name in ("frame1", "frame2")]
    if "flow" in batch:
        columns.append([flow_to_color(flow) for flow in batch["flow"][:SHOWN]])
    return np.hstack([np.vstack(column) for column in columns])
