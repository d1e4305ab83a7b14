"""`vection predict` for a driving model: its controls over a log or a video, beside any recorded ones."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError, say, track, warn
from vection.core.tasks import COMMANDS, DRIVING, Row
from vection.data.dataset_format import Context, list_samples, recognise
from vection.data.driving import samples as data
from vection.data.driving.datasets import FORMATS
from vection.data.driving.datasets.logs import PREDICTED, is_predicted
from vection.formats import video
from vection.formats.files import files, inert, walk
from vection.formats.marks import mark_result
from vection.formats.outputs import results
from vection.metrics.driving.pictures import comparison
from vection.params.data import DataParams
from vection.runtime.driving.model import Controls, DrivingModel
from vection.runtime.options import PredictOptions

LOG_RATE = Fraction(15)
"""The frames per second of a video made from a log. Logs seldom state their own rate."""
COLUMNS = (*PREDICTED, "speed", "command", "predicted_speed", "image")


@dataclass(frozen=True)
class Moment:
    """One frame of a log or a video.

    Attributes:
        row: its `id`, and whatever was recorded with it.
        time: in seconds.
        image: [height, width, 3] RGB uint8.
    """

    row: Row
    time: Fraction
    image: np.ndarray


def predict(model: DrivingModel, inputs: list[Path], output: str, options: PredictOptions) -> None:
    """Run a driving model over one log or video, and write its controls to a .csv table or an .mp4 video."""
    others = tuple(field.name for field in fields(options) if field.name not in ("frames", "stride"))
    options.refuse(others, "does not apply to a driving model")
    if len(inputs) != 1:
        raise VectionError(f"a driving model takes one log or one video, not {len(inputs)} inputs")
    [source] = inputs
    target = Path(output)
    if target.suffix.lower() not in (".csv", ".mp4") or output.endswith("/"):
        raise VectionError(f"{output} must end in .csv or .mp4 for a driving model")

    is_video = source.suffix.lower() in video.SUFFIXES and not source.is_dir()
    open_source = _open_video if is_video else _open_log
    moments, rate, count = open_source(source, slice(*options.selection.bounds))
    logs = [log for folder in walk(source) for log in files(folder, {".csv"})] if source.is_dir() else []
    # The user's own logs count as inputs, so that the output can never replace one of them.
    with results(target, [source, model.path, *(log for log in logs if not is_predicted(log))]) as draft:
        driven = _driven(model, track(moments, "Predicting", count or None), source)
        if target.suffix.lower() == ".csv":
            _write_table(draft, driven)
        else:
            video.write_timed_video(draft, _pictures(driven), rate)
            mark_result(draft)


def _open_video(path: Path, chosen: slice) -> tuple[Iterable[Moment], Fraction, int]:
    """Open a video, and return its `chosen` frames, their frame rate, and their number."""
    clip = video.Video(path)
    moments = (Moment({"id": index}, time, image) for index, (time, image) in enumerate(clip.timed()))
    kept = islice(moments, chosen.start, chosen.stop, chosen.step)
    return kept, clip.rate / chosen.step, len(range(clip.length)[chosen])


def _open_log(path: Path, chosen: slice) -> tuple[Iterable[Moment], Fraction, int]:
    """Open a driving log of any format, and return its `chosen` frames, a frame rate, and their number."""
    name, root = recognise(FORMATS, "auto", path, None)
    # What the autopilot drove is worth checking too. No driving format writes to its scratch folder.
    context = Context(DataParams.model_validate({"log": {"autopilot": True}}), Path())
    rows = list_samples(FORMATS, name, root, context)[chosen]
    say(f"{root}: {len(rows):,} frames in the {name} format")
    moments = (Moment(row, n / LOG_RATE, data.load(row, labels=False)["image"]) for n, row in enumerate(rows))
    return moments, LOG_RATE, len(rows)


def _driven(
    model: DrivingModel, moments: Iterable[Moment], source: Path
) -> Iterator[tuple[Moment, Controls]]:
    """Yield each frame with the policy's controls, and at the end print the error against the log's."""
    errors = []
    count = 0
    without_speed = 0
    for moment in moments:
        row = moment.row
        controls = model(moment.image, row.get("speed", 0), row.get("command", model.usual_command))
        count += 1
        if "steer" in row:
            errors.append(abs(controls.steer - row["steer"]))
        if "speed" not in row:
            without_speed += 1
        yield moment, controls
    if not count:
        raise VectionError(f"{source} has no frames, or none within --frames")
    if without_speed and model.taught.uses_speed is not False:
        warn(
            f"{without_speed:,} of {count:,} frames have no speed, so the policy was told that the car stands"
        )
    if errors:
        say(f"steerMae is {np.mean(errors):.4f}, counting any frames that the policy was trained on")


def _write_table(path: Path, driven: Iterable[tuple[Moment, Controls]]) -> None:
    """Write a CSV file with a line for each frame: the policy's controls, beside the recorded ones."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        table.writeheader()
        for moment, controls in driven:
            row = moment.row
            line = {"frame": row["id"], "speed": row.get("speed"), "image": str(row.get("image", ""))}
            if "command" in row:
                line["command"] = COMMANDS[row["command"]]
            line |= controls._asdict() | {"predicted_speed": controls.predicted_speed}
            line |= {f"recorded_{name}": row.get(name) for name in DRIVING.outputs}
            table.writerow({name: _cell(value) for name, value in line.items()})


def _cell(value: object) -> object:
    """Round a number for the table, or escape text so that a spreadsheet does not run it as a formula."""
    return round(value, 6) if isinstance(value, float) else inert(value)


def _pictures(driven: Iterable[tuple[Moment, Controls]]) -> Iterator[tuple[Fraction, np.ndarray]]:
    """Yield each frame's time from the start, and its picture with the predicted and recorded controls."""
    for index, (moment, controls) in enumerate(driven):
        picture = comparison(moment.image, controls._asdict(), moment.row)
        if index == 0:
            start = moment.time
            size = picture.shape[1::-1]
        yield moment.time - start, cv2.resize(picture, size)  # A folder's logs may have different cameras.
