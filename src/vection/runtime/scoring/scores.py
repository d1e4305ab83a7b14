"""Reading matched prediction and truth files, and computing the benchmarks' figures from them."""

from pathlib import Path

from vection.core.console import VectionError, say, some, track, warn
from vection.core.tasks import Arrays, Figures
from vection.data.sceneflow.datasets.things import in_subset
from vection.data.sceneflow.samples import read_truth
from vection.formats.disparity import prevailing_sign, read_disparity
from vection.formats.flow import looks_like_vkitti, read_flow
from vection.formats.images import check_same_size
from vection.metrics.flow import scores as flow_metrics
from vection.metrics.sceneflow import scores as sceneflow_metrics
from vection.metrics.scoring import summarise_with_passes
from vection.runtime.scoring.truth_files import Sample, find_samples
from vection.runtime.scoring.truth_tables import find_listed_samples

UNITS = dict.fromkeys(sceneflow_metrics.ERRORS.values(), "px") | dict.fromkeys(("fl", "d1", "d2", "sf"), "%")
"""The unit of each figure that measures an error."""


def score_files(predicted: Path, truth: Path, png: str | None = None) -> Figures:
    """Score files of flow, disparity or scene flow against their truth.

    Args:
        predicted: a file, or a folder of them.
        truth: a file, a folder or dataset, or a table that lists the truth.
        png: the encoding of the truth's PNG flow, as for `read_flow`.

    Returns:
        The figures by name, with `holes`: the number of pixels that have truth but no prediction.
    """
    samples = find_listed_samples(predicted, truth) or find_samples(predicted, truth)
    _check_encoding(samples, png)
    is_flow = samples[0].predicted.keys() == {"flow"}
    signs = _DisparitySigns()
    scores = []
    for sample in track(samples, "Scoring", len(samples)):
        prediction, labels = _read(sample, png or "kitti")
        if is_flow:
            scores.append(flow_metrics.compare(prediction["flow"], labels["flow"]))
        else:
            scores.append(sceneflow_metrics.compare(prediction, signs.checked(sample, prediction, labels)))
    signs.report()
    passes = [sample.rendering for sample in samples]
    figures = summarise_with_passes("flow" if is_flow else "sceneflow", scores, passes)
    if not figures.keys() & UNITS.keys():
        raise VectionError("the truth has no known pixel. Are PREDICTED and TRUTH the right way round?")
    return figures | {"holes": int(sum(score["holes"] for score in scores))}


class _DisparitySigns:
    """Notices disparities whose sign is the opposite of their truth's, and reports them all at the end."""

    def __init__(self) -> None:
        self._negated_truth: list[Path] = []
        self._opposed_predictions: list[Path] = []

    def checked(self, sample: Sample, prediction: Arrays, labels: Arrays) -> Arrays:
        """Return the truth to score against, and note predicted disparities that have the opposite sign.

        The FlyingThings3D subset stores disparity negated, so in that case the truth's sign is changed.
        """
        labels = dict(labels)
        for name in prediction.keys() - {"flow"}:
            sign = prevailing_sign(labels[name])
            if sign * prevailing_sign(prediction[name]) >= 0:
                continue
            if sign < 0 and name in sample.truth and in_subset(sample.truth[name]):
                labels[name] = -labels[name]
                self._negated_truth.append(sample.truth[name])
            else:
                self._opposed_predictions.append(sample.predicted[name])
        return labels

    def report(self) -> None:
        """Say which truth was negated, and warn of the predictions that were scored with the wrong sign."""
        if self._negated_truth:
            names = some(self._negated_truth, 1)
            say(f"Changed the sign of {names}: the FlyingThings3D subset stores disparity negated")
        if self._opposed_predictions:
            warn(
                f"the disparity in {some(self._opposed_predictions)} has the opposite sign to its truth, and "
                "is scored as it is. Some networks, and the FlyingThings3D subset, store it negated. If so, "
                "change that sign."
            )


def _check_encoding(samples: list[Sample], png: str | None) -> None:
    """Refuse `--png vkitti` where no flow is a PNG file, and warn if the first ones seem to need it."""
    sides = (side for sample in samples for side in (sample.truth, sample.predicted))
    png_files = [side["flow"] for side in sides if "flow" in side and side["flow"].suffix.lower() == ".png"]
    if png == "vkitti" and not png_files:
        raise VectionError("--png vkitti is an encoding of flow in PNG files, and there is none to score")
    suspect = next(filter(looks_like_vkitti, png_files[:2]), None) if png is None else None
    if suspect:
        warn(
            f"{suspect} looks like Virtual KITTI's flow, but is read as KITTI's, which has another scale. "
            "Add --png vkitti; or --png kitti, if this is right."
        )


def _read(sample: Sample, png: str) -> tuple[Arrays, Arrays]:
    """Read a sample's prediction and its labels, each by the names of the outputs, and check their sizes."""
    labels = read_truth(sample.truth, png)
    prediction = {}
    for name, path in sample.predicted.items():
        if name == "flow":
            # Predictions are in KITTI's encoding, unless a tool copied the truth's.
            copies_truth = png != "kitti" and looks_like_vkitti(path)
            prediction[name] = read_flow(path, png if copies_truth else "kitti")
        else:
            prediction[name] = read_disparity(path)
    by_file = {sample.truth[name]: values for name, values in labels.items() if name in sample.truth}
    check_same_size(by_file | {sample.predicted[name]: values for name, values in prediction.items()})
    return prediction, {name: values for name, values in labels.items() if name in (*prediction, "objects")}
