"""The baselines and extra checks that a scene-flow model is evaluated with."""

from dataclasses import replace
from pathlib import Path

from vection.core.tasks import Figures, Predict
from vection.data.manifest import Manifest
from vection.evaluation import real_pair
from vection.evaluation.report.page import Findings
from vection.evaluation.stereo_baselines import classical, constant
from vection.params.schema import Params

MEANINGS = {
    "d1": "Percentage of pixels whose first disparity is off by over 3 px and over 5%",
    "d2": "The same for the second disparity",
    "fl": "The same for flow",
    "sf": "Percentage of pixels where any of the three is",
    "epeDisparity1": "Mean error of the first disparity, in pixels",
    "epeDisparity2": "Mean error of the second disparity, in pixels",
    "epe": "End-point error of flow, in pixels",
    "teacherEpe": "Pixels from the teacher's three model labels. That is agreement with it, not accuracy",
    "mismatch": "Proxy: percentage of left1 that is not found in the other views",
    "background": "Outliers on the background, in percent",
    "foreground": "Outliers on moving objects, in percent",
    real_pair.NAME: real_pair.MEANING,
    "constant": "The median of the training truth, everywhere",
    "classical": "OpenCV SGBM for both disparities, joined by DIS flow",
}


def baselines(trained_on: Manifest) -> dict[str, Predict]:
    """Return the baselines for scene flow by name: a constant prediction, and OpenCV's matchers."""
    return {"constant": constant(trained_on), "classical": classical}


def findings(
    predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
) -> Findings:
    """Run a scene-flow model's extra checks, and return their results and notes for the report.

    A model that was trained only on synthetic scenes is scored on a real stereo pair. If some samples have no
    ground truth, a note says that their figures are only proxies for the error.
    """
    notes = []
    if "mismatch" in figures:
        notes.append("Unlabelled samples have no truth, so their figures are proxies.")
    if not params.data.only_synthetic:
        return Findings(notes=notes)
    return replace(real_pair.check_on_real_pair(params, predict_batch, ("classical", classical)), notes=notes)
