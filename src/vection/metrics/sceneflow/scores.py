"""KITTI's scene-flow figures."""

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
ERRORS = {"disparity1": "epeDisparity1", "disparity2": "epeDisparity2", "flow": "epe"}
REGIONS = ("background", "foreground")


def magnitude(values: np.ndarray) -> np.ndarray:
    """[height, width], of flow or of disparity."""
    return np.linalg.norm(np.atleast_3d(values).astype(np.float64), axis=-1)


def compare(prediction: Mapping[str, np.ndarray], truth: Mapping[str, np.ndarray]) -> dict[str, float]:
    """One sample's figures for the truths that it has, and the counts that pool over samples.

    A hole in the prediction is an outlier, and its error is that of predicting zero.
    """
    line: dict[str, float] = {"holes": 0}
    valid: dict[str, Any] = {}
    wrong: dict[str, Any] = {}
    for name, figure in OUTLIERS.items():
        if name in truth:
            size, error = magnitude(truth[name]), magnitude(prediction[name] - truth[name])
            valid[figure], wrong[figure] = ~np.isnan(size), outliers(error, size)
            errors = np.where(np.isnan(error), size, error)[valid[figure]]
            line[ERRORS[name]] = errors.mean() if errors.size else np.nan
            line["holes"] += np.isnan(error[valid[figure]]).sum()
    if len(valid) == len(OUTLIERS):
        valid["sf"], wrong["sf"] = np.all(list(valid.values()), 0), np.any(list(wrong.values()), 0)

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
    if sample.keys() & SCENEFLOW.outputs.keys():
        return compare(prediction, sample)
    flows = correspondences(prediction)
    views, line = ["right1"] if is_still(sample) else flows, {}
    if TAUGHT + "flow" in sample:
        line["teacherEpe"] = float(
            np.mean([magnitude(prediction[n] - sample[TAUGHT + n]) for n in SCENEFLOW.outputs])
        )
    missed = [mismatch(sample["left1"], sample[view], flows[view]) for view in views]
    return line | {"mismatch": float(np.mean(missed))}


def summarise(columns: Arrays) -> Figures:
    """Outlier percentages pool the pixels of all samples. Errors are means of the samples' means."""

    def rates(region: str) -> Figures:
        return {
            figure: percent(*(np.nansum(columns[f"{figure}.{region}.{n}"]) for n in ("outliers", "pixels")))
            for figure in (*OUTLIERS.values(), "sf")
            if f"{figure}.{region}.pixels" in columns
        }

    means = {name: known_mean(columns[name]) for name in (*ERRORS.values(), *PROXIES) if name in columns}
    return rates("all") | means | {region: rates(region) for region in REGIONS}
