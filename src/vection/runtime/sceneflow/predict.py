"""`vection predict` for stereo and scene flow."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vection.core.console import VectionError, track
from vection.formats.bit_depth import to_8_bits
from vection.formats.images import check_same_size
from vection.formats.marks import mark_result
from vection.formats.outputs import refuse_mixing_with_truth, results
from vection.formats.video import SUFFIXES, write_video
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.readers.files import calibration_files
from vection.geometry.rig.rectifying import CalibrationFile
from vection.runtime.model import Model
from vection.runtime.options import Format, PredictOptions
from vection.runtime.sceneflow import writing
from vection.runtime.sceneflow.models import FromExport, SceneFlow, Stereo
from vection.runtime.sceneflow.odometry import Odometry
from vection.runtime.sceneflow.recordings import Moment, Recordings, find_recordings


def predict(
    model: Model | Stereo | SceneFlow, inputs: list[Path], output: str, options: PredictOptions
) -> None:
    options.refuse(("mask", "max_flow"), "needs a flow model")
    matcher = model if isinstance(model, Stereo | SceneFlow) else FromExport(model)
    moves, target = isinstance(matcher, SceneFlow), Path(output)
    is_file = target.suffix[1:].isalpha() or target.suffix.lower() in SUFFIXES
    suffix = target.suffix.lower() if is_file and not (output.endswith("/") or target.is_dir()) else ""
    form, kinds = _format(target, suffix, moves, options), writing.chosen(options.save, moves)
    found = find_recordings(inputs, 1 + moves, options)
    read = {*inputs, *found.files, *(calibration_files(options.calibration) if options.calibration else [])}
    scenes = _results(matcher, found, options)

    if suffix == ".mp4":
        with results(target, read) as draft:
            write_video(draft, (writing.video_frame(result) for _, result in scenes), found.rate)
            mark_result(draft)
    elif suffix:
        if found.count > 1 or len(only := list(islice(scenes, 2))) > 1:
            raise VectionError("there are several results to write, so -o must name a folder or an .mp4 file")
        writing.write_beside(target, read, form, only[0][1], kinds, bool(options.save))
    else:
        if "disparity" in kinds:  # Say so now, and not after a long recording.
            refuse_mixing_with_truth([target / "disp_0"])
        series = len(inputs) == 1 or found.count != 1
        with results(target, read, series=series, extras=writing.OPTIONAL) as draft:
            draft.mkdir()
            odometry, reached = Odometry(), None
            for sample, result in scenes:
                writing.write_within(draft, sample[0].name, form, result, kinds)
                if "camera" in result and "poses" in kinds:
                    odometry.add(sample[0].name, result["camera"], sample[0].sources == reached)
                reached = sample[-1].sources
            odometry.write(draft / "poses")


def _results(
    matcher: Any, found: Recordings, options: PredictOptions
) -> Iterator[tuple[tuple[Moment, ...], dict[str, Any]]]:
    """Each sample, with the fields of its result."""
    last, frames = None, []
    for sample in track(found.samples, "Predicting", found.count or None):
        calibration = _calibration(options, sample[0])
        frames = (frames[-2:] if sample[0] is last else sample[0].views()) + [
            view for moment in sample[1:] for view in moment.views()
        ]
        last, views = sample[-1], to_8_bits(frames)
        sources = [source for moment in sample for source in moment.sources]
        if len(sources) == len(views) and isinstance(sources[0], Path):
            check_same_size(dict(zip(sources, views, strict=True)))
        try:
            if calibration:
                result = vars(matcher.reconstruct(*views, calibration, options.raw, options.baseline))
                # The left view is a result only if rectifying made it another image.
                raw = "rectified" in options.save or not np.array_equal(result["image"], views[0])
                result |= {"depth": result["points"][..., 2]} | (
                    {"rectified": result["image"]} if raw else {}
                )
            else:
                result = matcher.estimate(*views)._asdict()
        except VectionError as error:
            raise VectionError(f"{sample[0].label}: {error}") from None
        yield sample, result
    if last is None:
        hint = " that --frames and --stride leave" if options.frames or options.stride else ""
        raise VectionError(
            f"there are too few frames{hint}. Stereo takes one pair, and scene flow two in a row."
        )


def _format(target: Path, suffix: str, moves: bool, options: PredictOptions) -> Format | None:
    """That of disparity, if the user chose one. As for flow, a lone `.png` is a colour picture."""
    if options.format is Format.FLO:
        raise VectionError("--format flo holds flow alone. For disparity, choose kitti, pfm, npy or png.")
    if suffix == ".mp4":
        options.refuse(("format", "save"), "does not apply to a video")
    if suffix in ("", ".mp4"):
        return options.format
    if moves:
        raise VectionError(
            f"scene flow has several results, so -o must name a folder or an .mp4 file, not {target}"
        )
    if suffix not in (".pfm", ".npy", ".png"):
        raise VectionError(f"{target} must end in .pfm, .npy, .png or .mp4; or in / to name a folder")
    if options.format and options.format.suffix != suffix:
        raise VectionError(f"--format {options.format} writes {options.format.suffix} files, not {target}")
    return options.format or Format(suffix[1:])


def _calibration(options: PredictOptions, moment: Moment) -> Calibration | CalibrationFile | None:
    if options.calibration:
        options.refuse(("focal",), "and --calibration exclude each other")
    if options.focal is None and (file := options.calibration or moment.cells.get("calibration")):
        return CalibrationFile(file, moment.cells.get("grey"))
    if options.focal is not None and options.baseline is not None:
        return Calibration(options.focal, options.baseline)
    if options.focal is not None or options.baseline is not None:
        raise VectionError("give both --focal (pixels) and --baseline (metres), as positive numbers")
    if options.raw:
        raise VectionError("--raw needs --calibration, which says how to rectify")
    if metric := [kind for kind in options.save if kind in writing.CALIBRATED]:
        raise VectionError(f"--save {metric[0]} needs --calibration, or --focal and --baseline")
    return None
