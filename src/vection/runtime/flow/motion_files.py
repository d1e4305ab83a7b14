"""Writing what `vection motion` finds in a clip: a video with outlines, or a folder of masks and tables."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import track
from vection.data.flow.datasets.clips import Clip
from vection.formats import outputs, video
from vection.formats.images import write_image
from vection.formats.marks import mark_result
from vection.runtime.flow.motion import Motion
from vection.runtime.flow.pairs import Pair, Pairs
from vection.runtime.flow.streaming import StepSequence
from vection.runtime.model import Model
from vection.runtime.options import Selection

_OUTLINE_COLOUR = (255, 40, 200)
"""RGB magenta, which is rare in real scenes."""
_FRAME_PX_PER_OUTLINE_PX = 400
"""An outline is a pixel thick for each so many pixels of the frame's longer side."""
_HOMOGRAPHY_COLUMNS = [f"h{row}{column}" for row in "123" for column in "123"]


def write_motion_files(model: Model, clip: Clip, chosen: Selection, target: Path, as_video: bool) -> None:
    """Find the motion in the chosen frames of a clip, and write it to `target`, a video or else a folder."""
    pairs = Pairs([(Path(), clip)], chosen=chosen)
    with outputs.results(target, [model.path, clip.path, *clip.frames], series=True) as draft:
        found = track(_motions(model, pairs), "Finding motion", pairs.count or None)
        if as_video:
            drawn = ((pair.time, outlined(pair.frames[0], motion)) for pair, motion in found)
            video.write_timed_video(draft, drawn, pairs.rate)
            mark_result(draft)
        else:
            _write_folder(draft, found)


def _motions(model: Model, pairs: Pairs) -> Iterator[tuple[Pair, Motion]]:
    """Yield each pair with its motion. Motion needs the pairs in order, so only the network runs ahead."""
    sequence = StepSequence()
    for pair, step in pairs.through(model, lambda pair, step: (pair, step)):
        sequence.add(step, pair.clip.frame_name(pair.place), pair.place + pairs.chosen.stride)
        yield pair, step.motion()
    sequence.cuts.warn()


def outlined(frame: np.ndarray, motion: Motion) -> np.ndarray:
    """Return a copy of a frame with a line drawn around each moving object."""
    contours, _ = cv2.findContours(motion.moving.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    thickness = max(1, max(frame.shape) // _FRAME_PX_PER_OUTLINE_PX)
    return cv2.drawContours(frame.copy(), contours, -1, _OUTLINE_COLOUR, thickness)


def _write_folder(folder: Path, found: Iterable[tuple[Pair, Motion]]) -> None:
    """Create a folder with `masks/`, `camera.csv` and `objects.csv`."""
    folder.mkdir()
    with (
        (folder / "camera.csv").open("w", newline="") as camera_file,
        (folder / "objects.csv").open("w", newline="") as objects_file,
    ):
        cameras = csv.writer(camera_file, lineterminator="\n")
        objects = csv.writer(objects_file, lineterminator="\n")
        cameras.writerow(["frame", *_HOMOGRAPHY_COLUMNS])
        objects.writerow(["frame", "x", "y", "width", "height", "vx", "vy"])
        for pair, motion in found:
            mask_path = folder / "masks" / f"{pair.name}.png"
            write_image(mask_path, motion.moving * np.uint8(255))
            mark_result(mask_path)
            if motion.camera is None:
                cameras.writerow([pair.place, *[""] * len(_HOMOGRAPHY_COLUMNS)])
            else:
                cameras.writerow([pair.place, *(f"{value:.9g}" for value in motion.camera.flat)])
            for box, (vx, vy) in motion.objects:
                objects.writerow([pair.place, *box, f"{vx:.2f}", f"{vy:.2f}"])
