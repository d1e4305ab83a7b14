"""Score `motion` beside OpenCV's MOG2 background subtractor, on a real fixed camera over a motorway.

`python -m benchmarks.traffic DATA`. The clip is Andrey Nikishaev's. `traffic_boxes.csv` has the vehicles that
are over 30 px wide in eight evenly spaced frames. The boxes are model-labelled, to within a few pixels.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vection

CLIP = "traffic/traffic_camera.mp4"
BOXES = {
    frame: boxes.to_numpy()
    for frame, boxes in pd.read_csv(Path(__file__).with_name("traffic_boxes.csv"), index_col=0).groupby(
        "frame"
    )
}
"""For each labelled frame, [vehicles, 4]: left, top, right and bottom."""
FAR_TRAFFIC = np.s_[:362, 430:830]
"""Where the vehicles are too small to be labelled, so that a mark is neither right nor wrong."""
MARGIN_PX = 4
"""How far a mark may reach beyond a box."""
MIN_COVER = 0.5
"""The fraction of a vehicle's box that must be marked."""


def marked_vehicles(mask: np.ndarray, frame: int) -> list[bool]:
    """Return whether a bool mask marks each vehicle of a labelled frame."""
    return [mask[top:bottom, left:right].mean() > MIN_COVER for left, top, right, bottom in BOXES[frame]]


def away_from_vehicles(size: tuple[int, ...], frame: int, margin: int) -> np.ndarray:
    """Return a bool mask of what is over `margin` pixels from every vehicle in a labelled frame."""
    away = np.ones(size, bool)
    away[FAR_TRAFFIC] = False
    for left, top, right, bottom in BOXES[frame]:
        away[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin] = False
    return away


def marked_elsewhere(mask: np.ndarray, frame: int) -> float:
    """Return the fraction of a labelled frame that is marked away from any vehicle. Shadows count."""
    return float((mask & away_from_vehicles(mask.shape, frame, MARGIN_PX)).mean())


def corner_shift(camera: np.ndarray | None, size: tuple[int, int]) -> float:
    """Return how far a homography moves the worst corner of a (height, width) frame; infinity for None."""
    if camera is None:
        return np.inf
    corners = np.array([[[0.0, 0], [0, 1], [1, 0], [1, 1]]]) * size[::-1]
    return float(np.linalg.norm(cv2.perspectiveTransform(corners, camera) - corners, axis=-1).max())


def vection_masks(frames: Iterable[np.ndarray], shifts: list[float]) -> Iterator[np.ndarray]:
    """Yield `motion`'s mask for each frame but the last, and append its camera's shift to `shifts`."""
    for step in vection.load(threads=1).stream(frames):
        camera, moving, _ = step.motion()
        shifts.append(corner_shift(camera, moving.shape))
        yield moving


def mog2_masks(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield MOG2's mask for each frame, with its defaults, less shadows and specks, and holes closed."""
    subtractor = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        foreground = (subtractor.apply(frame) == 255).view(np.uint8)
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        yield cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8)) > 0


def score(masks: Iterable[np.ndarray]) -> dict[str, float]:
    """Score a whole clip's masks on its labelled frames. The time includes decoding."""
    start = time.process_time()
    vehicles = []
    elsewhere = []
    for frame, mask in enumerate(masks):
        if frame in BOXES:
            vehicles += marked_vehicles(mask, frame)
            elsewhere.append(marked_elsewhere(mask, frame))
    return {
        "Vehicles marked, %": 100 * np.mean(vehicles),
        "Marked elsewhere, % of the frame": 100 * np.mean(elsewhere),
        "CPU ms a frame": 1000 * (time.process_time() - start) / (frame + 1),
    }


if __name__ == "__main__":
    cv2.setNumThreads(1)
    clip = Path(sys.argv[1], CLIP)
    shifts: list[float] = []
    table = {
        "vection": score(vection_masks(vection.frames(clip), shifts)),
        "OpenCV's MOG2": score(mog2_masks(vection.frames(clip))),
    }
    print(pd.DataFrame(table).T.round(2).to_string())
    still = 100 * np.mean(np.array(shifts) < 1)
    print(f"The camera is within 1 px of still in {still:.1f}% of pairs; the worst is {max(shifts):.2f} px")
