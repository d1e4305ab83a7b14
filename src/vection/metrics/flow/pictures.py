"""Pictures of a flow prediction, and of a training batch."""

import numpy as np

from vection.core.tasks import Arrays
from vection.geometry.image.warping import sample_at, speed
from vection.metrics.flow.colour import colour_scale, flow_to_color, heat

ERROR_LIMIT = 5
SHOWN = 16


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    frames, flow = {"frame 1": sample["frame1"], "frame 2": sample["frame2"]}, prediction["flow"]
    trust = {"confidence": heat(prediction["confidence"], 1)} if "confidence" in prediction else {}
    if "flow" not in sample:
        difference = np.abs(sample_at(sample["frame2"], flow) - sample["frame1"]).mean(-1)
        return frames | {"prediction": flow_to_color(flow), "photometric error": heat(difference, 50)} | trust
    scale = colour_scale(sample["flow"])
    return frames | {
        "truth": flow_to_color(sample["flow"], scale),
        "prediction": flow_to_color(flow, scale),
        "error": heat(speed(flow - sample["flow"]), ERROR_LIMIT),
        **trust,
    }


def draw_batch(batch: Arrays) -> np.ndarray:
    """A row for each example: both frames, and any truth."""
    columns = [list(batch[name][:SHOWN]) for name in ("frame1", "frame2")]
    columns += [list(map(flow_to_color, batch["flow"][:SHOWN]))] if "flow" in batch else []
    return np.hstack([np.vstack(column) for column in columns])
