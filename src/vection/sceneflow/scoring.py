"""How a scene-flow prediction is scored and drawn."""

import numpy as np
import pandas as pd

from vection.flow.colour import colour_scale, flow_to_color, heat
from vection.flow.metrics import sample_at
from vection.flow.scoring import ERROR_LIMIT
from vection.sceneflow import INPUTS, OUTPUTS, metrics
from vection.sceneflow.geometry import correspondences
from vection.tasks import Arrays, Figures, Predict

HEADLINES = ("sf", "d1", "fl", "d2", "photometric")


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    if sample.keys() & OUTPUTS.keys():
        return metrics.compare(prediction, sample)
    warped = np.stack([sample_at(sample[view], flow) for view, flow in correspondences(prediction).items()])
    difference = np.abs(warped - sample["left1"])
    return {"photometric": float(np.nanmean(difference)) if np.isfinite(difference).any() else np.nan}


def summarise(table: pd.DataFrame) -> Figures:
    proxy = {"photometric": table["photometric"].mean()} if "photometric" in table else {}
    return metrics.pool(table) | proxy | {"samples": len(table)}


def disparity_pictures(disparities: list[np.ndarray]) -> list[np.ndarray]:
    """Nearer is brighter, on the scale of the first."""
    known = disparities[0][np.isfinite(disparities[0])]
    limit = max(1, 1.1 * float(np.percentile(known, 99))) if known.size else 1
    return [heat(disparity, limit) for disparity in disparities]


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    pictures = {name: sample[name] for name in list(INPUTS)[:3]}
    for name in OUTPUTS:
        fields = {f"true {name}": sample[name]} if name in sample else {}
        fields[name] = prediction[name]
        if name == "flow":
            scale = colour_scale(next(iter(fields.values())))
            drawn = [flow_to_color(flow, scale) for flow in fields.values()]
        else:
            drawn = disparity_pictures(list(fields.values()))
        pictures |= dict(zip(fields, drawn, strict=True))
        if name in sample:
            pictures[f"{name} error"] = heat(metrics.magnitude(prediction[name] - sample[name]), ERROR_LIMIT)
    return pictures
