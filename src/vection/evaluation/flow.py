"""What the evaluate stage sets beside a flow model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage.data

from vection.core.tasks import Figures, Predict, one_at_a_time
from vection.data.manifest import Manifest
from vection.evaluation.report.page import Findings
from vection.formats.flow import write_flow
from vection.formats.images import write_image
from vection.geometry.image.classical import dis, zero
from vection.metrics.flow.colour import heat, legend
from vection.metrics.flow.pictures import ERROR_LIMIT, draw
from vection.metrics.scoring import score
from vection.params.schema import Params

MEANINGS = {
    "epe": "End-point error in pixels: the mean of the images' means",
    "fl": "Percentage of pixels off by over 3 px and over 5%",
    "epeBySpeed": "End-point error by true speed, in pixels",
    "teacherEpe": "Pixels from the teacher's model labels. That is agreement with it, not accuracy",
    "mismatch": "Proxy: percentage of frame 1 that the flow does not find in frame 2",
    "forwardBackward": "Proxy: pixels by which following the flow there and back misses the start",
    "visible": "Proxy: percentage of pixels that pass the forward-backward check",
    "motorcycle": "One real pair, from Middlebury: a check, too few to compare runs by",
    "zero": "No motion",
    "dis": "OpenCV DIS, medium preset",
}
PROXY_NOTE = (
    "Unlabelled samples have no truth, so their figures are proxies. Rank by teacherEpe if you trust the "
    "teacher, or else by mismatch: the others leave out the worst pixels, or favour zero flow."
)


def builtin(folder: Path) -> Manifest:
    """Middlebury's motorcycle, a real stereo pair. From left to right, flow is (-disparity, 0)."""
    left, right, disparity = skimage.data.stereo_motorcycle()
    files = {"frame1": folder / "left.png", "frame2": folder / "right.png", "flow": folder / "flow.flo"}
    write_image(files["frame1"], left)
    write_image(files["frame2"], right)
    write_flow(files["flow"], np.dstack([-disparity, np.zeros_like(disparity)]))
    return Manifest.of("flow", "motorcycle", [{"id": "motorcycle"} | files], folder, folder)


def baselines(trained_on: Manifest) -> dict[str, Predict]:
    return {"zero": zero, "dis": dis}


def legends() -> list[tuple[str, np.ndarray]]:
    ramp = heat(np.tile(np.linspace(0, 1, 240), (24, 1)), 1)
    return [
        ("Flow: the hue is the direction, and the saturation the speed. Black is unknown.", legend()),
        (f"Error: from 0 to {ERROR_LIMIT} px or more (photometric: 50 grey levels). Grey is unknown.", ramp),
    ]


def findings(
    predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
) -> Findings:
    notes = [PROXY_NOTE] if "visible" in figures else []
    if not params.data.only_synthetic:
        return Findings(notes=notes, pictures=legends())
    with TemporaryDirectory() as scratch:
        pair = builtin(Path(scratch))
        sample = pair.load(0)
        found = one_at_a_time("flow", predict_batch)(sample)
        own, classical = score(pair, lambda _: found), score(pair, dis)
    pictures = [(f"motorcycle: {caption}", picture) for caption, picture in draw(sample, found).items()]
    return Findings(
        {"motorcycle": own}, {"dis": {"motorcycle": classical}}, notes=notes, pictures=pictures + legends()
    )
