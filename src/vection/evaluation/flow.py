"""The baselines and extra checks that a flow model is evaluated with."""

from dataclasses import replace
from pathlib import Path

from vection.core.tasks import Figures, Predict
from vection.data.manifest import Manifest
from vection.evaluation import real_pair
from vection.evaluation.report.page import Findings
from vection.geometry.image.classical import dis, zero
from vection.params.schema import Params

MEANINGS = {
    "epe": "End-point error in pixels: the mean of the images' means",
    "fl": "Percentage of pixels off by over 3 px and over 5%",
    "epeBySpeed": "End-point error by true speed, in pixels",
    "teacherEpe": "Pixels from the teacher's model labels. That is agreement with it, not accuracy",
    "mismatch": "Proxy: percentage of frame 1 that the flow does not find in frame 2",
    "forwardBackward": "Proxy: pixels by which following the flow there and back misses the start",
    "visible": "Proxy: percentage of pixels that pass the forward-backward check",
    real_pair.NAME: real_pair.MEANING,
    "zero": "No motion",
    "dis": "OpenCV DIS, medium preset",
}
PROXY_NOTE = (
    "Unlabelled samples have no truth, so their figures are proxies. Rank by teacherEpe if you trust the "
    "teacher, or else by mismatch: the others leave out the worst pixels, or favour zero flow."
)


def baselines(trained_on: Manifest) -> dict[str, Predict]:
    """Give the methods that a flow model is scored beside: no motion, and OpenCV's DIS."""
    return {"zero": zero, "dis": dis}


def findings(
    predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
) -> Findings:
    """Run a flow model's extra checks, and return their results and notes for the report.

    A model that was trained only on synthetic scenes is scored on a real image pair. If some samples have no
    ground truth, a note says that their figures are only proxies for the error.
    """
    notes = [PROXY_NOTE] if "visible" in figures else []
    if not params.data.only_synthetic:
        return Findings(notes=notes)
    return replace(real_pair.check_on_real_pair(params, predict_batch, ("dis", dis)), notes=notes)
