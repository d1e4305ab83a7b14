"""A real test sample that every install has: Middlebury's motorcycle stereo pair, from scikit-image."""

from pathlib import Path

import numpy as np
import skimage.data

from vection.core.tasks import Arrays, Figures, Predict, one_at_a_time
from vection.data.manifest import Manifest
from vection.evaluation.report.page import Findings
from vection.evaluation.verdicts import transfer
from vection.formats.flow import write_flow
from vection.formats.images import write_image
from vection.metrics.error_maps import error_maps
from vection.metrics.scoring import summarise
from vection.metrics.tasks import PICTURES, SCORES, headline
from vection.params.schema import Params

NAME = "motorcycle"
"""The pair's key among an evaluation's figures."""
MEANING = "One real pair, from Middlebury: a check, too few to compare runs by"


def motorcycle(task: str) -> Arrays:
    """Load the Middlebury pair as a sample of `task`: as flow from left to right, or as a still scene."""
    left, right, disparity = skimage.data.stereo_motorcycle()
    disparity = np.where(np.isfinite(disparity), disparity, np.float32(np.nan))
    if task == "flow":
        return {"frame1": left, "frame2": right, "flow": np.dstack([-disparity, 0 * disparity])}
    return {"left1": left, "right1": right, "left2": left, "right2": right, "disparity1": disparity}


def as_test_set(folder: Path) -> Manifest:
    """Write Middlebury's motorcycle pair to `folder` as a flow dataset of one sample.

    It is the test set of a run that has no validation samples.
    """
    sample = motorcycle("flow")
    files = {"frame1": folder / "left.png", "frame2": folder / "right.png", "flow": folder / "flow.flo"}
    write_image(files["frame1"], sample["frame1"])
    write_image(files["frame2"], sample["frame2"])
    write_flow(files["flow"], sample["flow"])
    return Manifest.of("flow", NAME, [{"id": NAME} | files], folder, folder)


def check_on_real_pair(params: Params, predict_batch: Predict, baseline: tuple[str, Predict]) -> Findings:
    """Score a synthetically trained model, and a `baseline`, on Middlebury's real motorcycle pair."""
    task = params.task
    sample = motorcycle(task)
    predict = one_at_a_time(task, predict_batch)
    prediction = predict(sample)
    baseline_name, classical = baseline

    def scored(found: Arrays) -> Figures:
        return summarise(task, [SCORES[task].measure(sample, found, predict)])

    own = scored(prediction)
    theirs = scored(classical(sample))
    figure = headline(task, own) or ""
    scales = {
        caption: f", from 0 to {errors.scale()}"
        for caption, errors in error_maps(task, sample, prediction).items()
    }
    return Findings(
        figures={NAME: own},
        baselines={baseline_name: {NAME: theirs}},
        verdicts=transfer(figure, own[figure], theirs[figure], params.augment.crop),
        pictures=[
            (f"{NAME}: {caption}{scales.get(caption, '')}", picture)
            for caption, picture in PICTURES[task].draw(sample, prediction).items()
        ],
    )
