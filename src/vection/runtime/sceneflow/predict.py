"""The command `vection predict` for stereo and scene flow."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vection.core.console import VectionError, track
from vection.core.overlapping import overlapped
from vection.formats import video
from vection.formats.bit_depth import to_8_bits
from vection.formats.images import check_same_size
from vection.formats.marks import mark_result
from vection.formats.outputs import refuse_mixing_with_truth, results
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.readers.files import calibration_files
from vection.geometry.rig.rectifying import CalibrationFile
from vection.runtime.model import Model
from vection.runtime.options import Format, PredictOptions
from vection.runtime.sceneflow import writing
from vection.runtime.sceneflow.models import FromExport, SceneFlow, Stereo
from vection.runtime.sceneflow.odometry import Odometry
from vection.runtime.sceneflow.recordings import Moment, Recordings, Sample, find_recordings
from vection.runtime.sceneflow.writing import Result

_Job = tuple[Sample, list[np.ndarray], Calibration | CalibrationFile | None]
"""A sample, its views and its calibration."""


def predict(
    model: Model | Stereo | SceneFlow, inputs: list[Path], output: str, options: PredictOptions
) -> None:
    """Run a model on all stereo pairs in `inputs`, and write a video, one file or a folder at `output`."""
    options.refuse(("mask", "max_flow"), "needs a flow model")
    matcher = model if isinstance(model, Stereo | SceneFlow) else FromExport(model)
    is_scene_flow = isinstance(matcher, SceneFlow)
    target = Path(output)
    suffix = _file_suffix(output)
    form = _disparity_format(target, suffix, is_scene_flow, options)
    kinds = writing.chosen_kinds(options.save, is_scene_flow)

    found = find_recordings(inputs, 2 if is_scene_flow else 1, options)
    read = {*inputs, *found.files}
    if options.calibration:
        read.update(calibration_files(options.calibration))
    scenes = _predict_each(matcher, found, options)

    if suffix == ".mp4":
        with results(target, read) as draft:
            video.write_video(draft, (writing.video_frame(result) for _, result in scenes), found.rate)
            mark_result(draft)
    elif suffix:
        writing.write_file(target, read, form, _only_result(scenes, found.count), kinds, bool(options.save))
    else:
        if "disparity" in kinds:  # Refuse now, and not after a long recording.
            refuse_mixing_with_truth([target / "disp_0"])
        is_series = len(inputs) == 1 or found.count != 1
        with results(target, read, series=is_series, extras=writing.OPTIONAL_FILES) as draft:
            _write_folder(draft, scenes, form, kinds)


def _file_suffix(output: str) -> str:
    """Return the lower-case extension if `output` names a file, and "" if it names a folder."""
    target = Path(output)
    if output.endswith("/") or target.is_dir():
        return ""
    suffix = target.suffix.lower()
    # A name such as `run.2` is a folder's.
    return suffix if suffix[1:].isalpha() or suffix in video.SUFFIXES else ""


def _only_result(scenes: Iterator[tuple[Sample, Result]], expected_count: int) -> Result:
    """Return the one result that a single output file can hold, and refuse an input that has more."""
    # A video's header may give too low a count, so a second result is looked for too.
    first_two = [] if expected_count > 1 else list(islice(scenes, 2))
    if len(first_two) != 1:
        raise VectionError("there are several results to write, so -o must name a folder or an .mp4 file")
    return first_two[0][1]


def _write_folder(
    folder: Path, scenes: Iterator[tuple[Sample, Result]], form: Format | None, kinds: set[str]
) -> None:
    """Write stereo or scene-flow results into a new folder, with the camera's path if it is asked for."""
    folder.mkdir()
    odometry = Odometry()
    last_sources = None
    for sample, result in scenes:
        first = sample[0]
        writing.write_in_folder(folder, first.name, form, result, kinds)
        if "camera" in result and "poses" in kinds:
            odometry.add(first.name, result["camera"], follows=first.sources == last_sources)
        last_sources = sample[-1].sources
    odometry.write(folder / "poses")


def _predict_each(
    matcher: Any, found: Recordings, options: PredictOptions
) -> Iterator[tuple[Sample, Result]]:
    """Yield each sample with its result. One is predicted while the next is read and the last is written."""

    def work(job: _Job) -> tuple[Sample, Result]:
        """Estimate disparity or scene flow for one sample, and put the sample's name in any error."""
        sample, views, calibration = job
        try:
            return sample, _predict_one(matcher, views, calibration, options)
        except VectionError as error:
            raise VectionError(f"{sample[0].label}: {error}") from None

    # There is one worker, since a matcher remembers the last pair.
    scenes = overlapped(work, _read_each(found, options), workers=1)
    yield from track(scenes, "Predicting", found.count or None)


def _read_each(found: Recordings, options: PredictOptions) -> Iterator[_Job]:
    """Read the input's stereo samples one at a time, and yield each with 8-bit views and a calibration."""
    last_moment = None
    frames: list[np.ndarray] = []
    for sample in found.samples:
        first = sample[0]
        calibration = _calibration(options, first)
        # In a clip, a sample begins with the moment that the last one ended with, which is read already.
        frames = frames[-2:] if first is last_moment else first.views()
        for moment in sample[1:]:
            frames = frames + moment.views()
        last_moment = sample[-1]

        views = to_8_bits(frames)
        sources = [source for moment in sample for source in moment.sources]
        if len(sources) == len(views) and isinstance(sources[0], Path):
            check_same_size(dict(zip(sources, views, strict=True)))
        yield sample, views, calibration
    if last_moment is None:
        hint = " that --frames and --stride leave" if options.frames or options.stride else ""
        raise VectionError(
            f"there are too few frames{hint}. Stereo takes one pair, and scene flow two in a row."
        )


def _predict_one(
    matcher: Any,
    views: list[np.ndarray],
    calibration: Calibration | CalibrationFile | None,
    options: PredictOptions,
) -> Result:
    """Estimate disparity or scene flow for one sample: in pixels, and with a calibration also in metres."""
    if calibration is None:
        return matcher.estimate(*views)._asdict()
    scene = matcher.reconstruct(*views, calibration, options.raw, options.baseline)
    result = vars(scene) | {"depth": scene.depth}
    # Unless it is asked for, the left view is a result only if rectifying changed it.
    if "rectified" in options.save or not np.array_equal(scene.image, views[0]):
        result["rectified"] = scene.image
    return result


def _disparity_format(
    target: Path, suffix: str, is_scene_flow: bool, options: PredictOptions
) -> Format | None:
    """Work out the format that the user chose for disparity, if any, and refuse one that does not fit.

    As for flow, a single `.png` is a colour picture unless `--format kitti` is given.
    """
    if options.format is Format.FLO:
        raise VectionError("--format flo holds only flow. For disparity, choose kitti, pfm, npy or png.")
    if suffix == ".mp4":
        options.refuse(("format", "save"), "does not apply to a video")
    if suffix in ("", ".mp4"):
        return options.format
    if is_scene_flow:
        raise VectionError(
            f"scene flow has several results, so -o must name a folder or an .mp4 file, not {target}"
        )
    if suffix not in (".pfm", ".npy", ".png"):
        raise VectionError(f"{target} must end in .pfm, .npy, .png or .mp4; or in / to name a folder")
    if options.format and options.format.suffix != suffix:
        raise VectionError(f"--format {options.format} writes {options.format.suffix} files, not {target}")
    return options.format or Format(suffix[1:])


def _calibration(options: PredictOptions, moment: Moment) -> Calibration | CalibrationFile | None:
    """Choose a stereo pair's calibration: from the options, or else its dataset's own, or else none."""
    if options.calibration:
        options.refuse(("focal",), "and --calibration exclude each other")
    file = options.calibration or moment.cells.get("calibration")
    if file and options.focal is None:
        return CalibrationFile(file, moment.cells.get("grey"))
    if options.focal is not None and options.baseline is not None:
        return Calibration(options.focal, options.baseline)
    if options.focal is not None or options.baseline is not None:
        raise VectionError("give both --focal (pixels) and --baseline (metres), as positive numbers")
    if options.raw:
        raise VectionError("--raw needs --calibration, which says how to rectify")
    for kind in options.save:
        if kind in writing.CALIBRATED_KINDS:
            raise VectionError(f"--save {kind} needs --calibration, or --focal and --baseline")
    return None
