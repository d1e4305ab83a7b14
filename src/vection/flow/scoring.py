"""How a flow prediction is scored and drawn."""

import numpy as np
import pandas as pd

from vection.flow import metrics
from vection.flow.colour import colour_scale, flow_to_color, heat, speed
from vection.tasks import Arrays, Figures, Predict

HEADLINES = ("epe", "photometric")
PROXIES = ["photometric", "forwardBackward", "visible"]
ERROR_LIMIT = 5


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    if "flow" in sample:
        return metrics.compare(prediction["flow"], sample["flow"])
    backward = predict({"frame1": sample["frame2"], "frame2": sample["frame1"]})
    return metrics.proxies(sample, prediction["flow"], backward["flow"])


def summarise(table: pd.DataFrame) -> Figures:
    figures: Figures = (
        metrics.pool({str(name): list(values) for name, values in table.items()}) if "epe" in table else {}
    )
    return figures | {name: table[name].mean() for name in PROXIES if name in table} | {"samples": len(table)}


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    frames, flow = {"frame 1": sample["frame1"], "frame 2": sample["frame2"]}, prediction["flow"]
    if "flow" not in sample:
        difference = np.abs(metrics.sample_at(sample["frame2"], flow) - sample["frame1"]).mean(-1)
        return frames | {"prediction": flow_to_color(flow), "photometric error": heat(difference, 50)}
    scale = colour_scale(sample["flow"])
    return frames | {
        "truth": flow_to_color(sample["flow"], scale),
        "prediction": flow_to_color(flow, scale),
        "error": heat(speed(flow - sample["flow"]), ERROR_LIMIT),
    }
