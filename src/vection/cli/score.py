"""`vection score`: any tool's files against the truth."""

import json
from pathlib import Path

from vection.core.console import VectionError, say, some, track, warn
from vection.core.tasks import Arrays, Figures
from vection.data.sceneflow.datasets.things import in_subset
from vection.data.sceneflow.samples import read_truth
from vection.formats.disparity import prevailing_sign, read_disparity
from vection.formats.flow import looks_like_vkitti, read_flow
from vection.formats.images import check_same_size
from vection.metrics.flow import scores as flow_metrics
from vection.metrics.sceneflow import scores as metrics
from vection.metrics.scoring import scalars, summarise_with_passes
from vection.runtime.scoring.truth_files import Sample, find_samples
from vection.runtime.scoring.truth_tables import find_listed_samples

_UNITS = dict.fromkeys(metrics.ERRORS.values(), "px") | {"fl": "%", "d1": "%", "d2": "%", "sf": "%"}


def score_files(predicted: Path, truth: Path, png: str | None = None) -> Figures:
    """`png` is the encoding of the truth's PNG flow, as for `read_flow`."""
    samples = find_listed_samples(predicted, truth) or find_samples(predicted, truth)
    _check_encoding(samples, png)
    is_flow = samples[0].predicted.keys() == {"flow"}
    lines, negated, opposed = [], [], []
    for sample in track(samples, "Scoring", len(samples)):
        ours, theirs = _read(sample, png or "kitti")
        for name in ours.keys() - {"flow"}:
            sign = prevailing_sign(theirs[name])
            if sign * prevailing_sign(ours[name]) >= 0:
                continue
            if sign < 0 and name in sample.truth and in_subset(sample.truth[name]):
                theirs[name] = -theirs[name]
                negated.append(sample.truth[name])
            else:
                opposed.append(sample.predicted[name])
        lines.append(
            flow_metrics.compare(ours["flow"], theirs["flow"]) if is_flow else metrics.compare(ours, theirs)
        )
    if negated:
        say(f"Changed the sign of {some(negated, 1)}: the FlyingThings3D subset stores disparity negated")
    if opposed:
        warn(
            f"the disparity in {some(opposed)} has the opposite sign to its truth, and is scored as it is. "
            "Some networks, and the FlyingThings3D subset, store it negated. If so, change that sign."
        )
    passes = [sample.rendering for sample in samples]
    figures = summarise_with_passes("flow" if is_flow else "sceneflow", lines, passes)
    if not figures.keys() & _UNITS.keys():
        raise VectionError("the truth has no known pixel. Are PREDICTED and TRUTH the right way round?")
    return figures | {"holes": int(sum(line["holes"] for line in lines))}


def _check_encoding(samples: list[Sample], png: str | None) -> None:
    flows = [
        side["flow"] for sample in samples for side in (sample.truth, sample.predicted) if "flow" in side
    ]
    images = [path for path in flows if path.suffix.lower() == ".png"]
    if png == "vkitti" and not images:
        raise VectionError("--png vkitti is an encoding of flow in PNG files, and there is none to score")
    if png is None and (odd := next(filter(looks_like_vkitti, images[:2]), None)):
        warn(
            f"{odd} looks like Virtual KITTI's flow, but is read as KITTI's, which has another scale. "
            "Add --png vkitti; or --png kitti, if this is right."
        )


def _read(sample: Sample, png: str) -> tuple[Arrays, Arrays]:
    """The prediction and the truth."""
    theirs, ours = read_truth(sample.truth, png), {}
    for name, path in sample.predicted.items():
        if name == "flow":  # Predictions are in KITTI's encoding, unless a tool copied the truth's.
            ours[name] = read_flow(path, png if png != "kitti" and looks_like_vkitti(path) else "kitti")
        else:
            ours[name] = read_disparity(path)
    files = {sample.truth[name]: values for name, values in theirs.items() if name in sample.truth}
    check_same_size(files | {sample.predicted[name]: values for name, values in ours.items()})
    return ours, {name: values for name, values in theirs.items() if name in (*ours, "objects")}


def print_figures(figures: Figures, as_json: bool) -> None:
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        if isinstance(value, dict):
            print(f"{name:15}" + "  ".join(f"{key} {part:.4f}" for key, part in scalars(value).items()))
        elif name == "holes":
            print(f"{name:15}{value:,} pixels without a prediction, counted as outliers")
        else:
            print(
                f"{name:15}{value:{',' if isinstance(value, int) else '.4f'}} {_UNITS.get(name, '')}".rstrip()
            )
