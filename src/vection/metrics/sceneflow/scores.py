"""Scoring scene flow: KITTI's figures against truth, and proxies that need no truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vection.core.tasks import SCENEFLOW, TAUGHT, Arrays, Figures, Predict
from vection.data.sceneflow.samples import is_still
from vection.geometry.image.warping import correspondences
from vection.metrics.flow.scores import known_mean, mismatch, outliers, percent

HEADLINES: tuple[str, ...] = ("sf", "d1", "fl", "d2", "teacherEpe", "mismatch")
PROXIES = HEADLINES[-2:]
OUTLIERS = {"disparity1": "d1", "disparity2": "d2", "flow": "fl"}
"""The name of each output's percentage of outliers. `sf` counts the pixels where any of the three is one."""
ERRORS = {"disparity1": "epeDisparity1", "disparity2": "epeDisparity2", "flow": "epe"}
"""The name of each output's mean error."""
REGIONS = ("background", "foreground")


def magnitude(values: np.ndarray) -> np.ndarray:
    """Return the length of each flow vector, or the absolute value of each disparity, as [height, width]."""
    return np.linalg.norm(np.atleast_3d(values).astype(np.float64), axis=-1)


def compare(prediction: Mapping[str, np.ndarray], truth: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Score one sample's disparities and flow against whichever of them it has truth for.

    A hole (NaN) in the prediction counts as an outlier, with the error of predicting zero.

    Returns:
        The mean errors and the percentages of outliers; and for pooling over samples, the numbers of pixels
        and of outliers in each region, under names such as `d1.foreground.pixels`.
    """
    line: dict[str, float] = {"holes": 0}
    valid: dict[str, Any] = {}
    wrong: dict[str, Any] = {}
    for name, figure in OUTLIERS.items():
        if name in truth:
            size = magnitude(truth[name])
            error = magnitude(prediction[name] - truth[name])
            valid[figure] = ~np.isnan(size)
            wrong[figure] = outliers(error, size)
            errors = np.where(np.isnan(error), size, error)[valid[figure]]
            line[ERRORS[name]] = errors.mean() if errors.size else np.nan
            line["holes"] += np.isnan(error[valid[figure]]).sum()
    if len(valid) == len(OUTLIERS):
        valid["sf"] = np.all(list(valid.values()), 0)
        wrong["sf"] = np.any(list(wrong.values()), 0)

    regions: dict[str, Any] = {"all": True}
    if "objects" in truth:
        foreground = np.atleast_3d(truth["objects"]).any(-1)
        regions |= {"background": ~foreground, "foreground": foreground}
    for figure in valid:
        for region, inside in regions.items():
            line[f"{figure}.{region}.pixels"] = (valid[figure] & inside).sum()
            line[f"{figure}.{region}.outliers"] = (wrong[figure] & valid[figure] & inside).sum()
        line[figure] = percent(line[f"{figure}.all.outliers"], line[f"{figure}.all.pixels"])
    return line


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    """Score one sample's predicted scene flow against its ground truth, or else by measures needing none."""
    if sample.keys() & SCENEFLOW.outputs.keys():
        return compare(prediction, sample)
    flows = correspondences(prediction)
    views = ["right1"] if is_still(sample) else list(flows)
    line = {}
    if TAUGHT + "flow" in sample:
        errors = [magnitude(prediction[name] - sample[TAUGHT + name]) for name in SCENEFLOW.outputs]
        line["teacherEpe"] = float(np.mean(errors))
    missed = [mismatch(sample["left1"], sample[view], flows[view]) for view in views]
    return line | {"mismatch": float(np.mean(missed))}


def summarise(columns: Arrays) -> Figures:
    """Combine many samples' measurements into figures for all pixels, the background and the foreground.

    A percentage of outliers counts every pixel of every sample equally. An error is the mean of the samples'
    means.
    """

    def rates(region: str) -> Figures:
        found = {}
        for figure in (*OUTLIERS.values(), "sf"):
            name = f"{figure}.{region}"
            if f"{name}.pixels" in columns:
                found[figure] = percent(
                    np.nansum(columns[f"{name}.outliers"]), np.nansum(columns[f"{name}.pixels"])
                )
        return found

    means = {name: known_mean(columns[name]) for name in (*ERRORS.values(), *PROXIES) if name in columns}
    return rates("all") | means | {region: rates(region) for region in REGIONS}
