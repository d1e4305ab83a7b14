"""`vection motion`: a video with what moves outlined, or masks and tables."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from vection.cli.models import ModelChoice
from vection.core.console import VectionError, say, track
from vection.data.flow.datasets.clips import warn_of_gaps
from vection.formats import outputs, video
from vection.formats.frame_names import Pairing
from vection.formats.images import write_image
from vection.formats.marks import mark_result
from vection.runtime.flow.frames import only_clip
from vection.runtime.flow.motion import Motion
from vection.runtime.flow.pairs import Pair, Pairs
from vection.runtime.flow.streaming import StepSequence
from vection.runtime.model import Model
from vection.runtime.options import Selection

_OUTLINE = (255, 40, 200)


def write_motion(source: Path, output: str, choice: ModelChoice, chosen: Selection, pairing: Pairing) -> None:
    target = Path(output)
    suffix = "" if output.endswith("/") or target.is_dir() else target.suffix.lower()
    if suffix not in ("", ".mp4"):
        raise VectionError(f"{target} must end in .mp4, or in / to name a folder")
    clip = only_clip(source, pairing, "--pairing", keep_gaps=False)
    warn_of_gaps([clip], "--pairing sequence")
    model, pairs = choice.load("flow", source), Pairs([(Path(), clip)], chosen=chosen)
    with outputs.results(target, [model.path, clip.path, *clip.frames], series=True) as draft:
        found = track(_motions(model, pairs), "Finding motion", pairs.count or None)
        if suffix:
            drawn = ((pair.time, outlined(pair.frames[0], motion)) for pair, motion in found)
            video.write_timed_video(draft, drawn, pairs.rate)
            mark_result(draft)
        else:
            _write_folder(draft, found)
    say(f"Wrote {output}")


def _motions(model: Model, pairs: Pairs) -> Iterator[tuple[Pair, Motion]]:
    """Yield each pair with its motion. Motion needs the pairs in order, so only the network runs ahead."""
    sequence = StepSequence()
    for pair, step in pairs.through(model, lambda pair, step: (pair, step)):
        sequence.add(step, pair.clip.frame_name(pair.place), pair.place + pairs.chosen.stride)
        yield pair, step.motion()
    sequence.cuts.warn()


def outlined(frame: np.ndarray, motion: Motion) -> np.ndarray:
    contours, _ = cv2.findContours(motion.moving.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(frame.copy(), contours, -1, _OUTLINE, max(1, max(frame.shape) // 400))


def _write_folder(folder: Path, found: Iterable[tuple[Pair, Motion]]) -> None:
    folder.mkdir()
    with (
        (folder / "camera.csv").open("w", newline="") as camera_file,
        (folder / "objects.csv").open("w", newline="") as objects_file,
    ):
        cameras, objects = (csv.writer(file, lineterminator="\n") for file in (camera_file, objects_file))
        cameras.writerow(["frame", *(f"h{row}{column}" for row in "123" for column in "123")])
        objects.writerow(["frame", "x", "y", "width", "height", "vx", "vy"])
        for pair, motion in found:
            write_image(mask := folder / "masks" / f"{pair.name}.png", motion.moving * np.uint8(255))
            mark_result(mask)
            cells = [""] * 9 if motion.camera is None else [f"{x:.9g}" for x in motion.camera.flat]
            cameras.writerow([pair.place, *cells])
            objects.writerows(
                [pair.place, *box, f"{vx:.2f}", f"{vy:.2f}"] for box, (vx, vy) in motion.objects
            )
