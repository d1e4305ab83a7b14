"""Redraw the README's picture of depth, confidence and tracks: `python -m docs.draw_runtime`."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

import vection
from benchmarks.tracking import generate
from vection.data.sceneflow.scenes import scene
from vection.metrics.flow.colour import heat
from vection.runtime.flow.track import Sighting, drawn

SIZE = (192, 256)
ZOOM = 1.25
CAPTION_HEIGHT = 26
MARGIN = 2


def panel(caption: str, image: np.ndarray) -> np.ndarray:
    """Enlarge an image, and give it a white margin and a caption."""
    image = cv2.resize(image, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    image = np.pad(image, [(CAPTION_HEIGHT, MARGIN), (MARGIN, MARGIN), (0, 0)], constant_values=255)
    cv2.putText(image, caption, (2 * MARGIN, CAPTION_HEIGHT - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 40, 40))
    return image


model = vection.load()
clip = generate(1, length=10)
points = clip.corners(60)
paths, visible = model.track(clip.frames, points)
numbers = np.arange(len(points))
*_, (_, tracks) = drawn(
    Sighting(n, Fraction(n), frame, numbers, paths[n], visible[n]) for n, frame in enumerate(clip.frames)
)
_, confidence = model.estimate(clip.frames[-1], clip.frames[-4])
views = scene(4, SIZE, 8, 24)
disparity = vection.load(task="stereo")(views["left1"], views["right1"])
panels = {
    "Tracks in a generated clip": tracks,
    "Confidence (dark: doubtful)": heat(confidence, 1),
    "A generated left view": views["left1"],
    "Disparity (bright: near)": heat(disparity, np.percentile(disparity, 99)),
}
picture = np.hstack([panel(*item) for item in panels.items()])
cv2.imwrite(str(Path(__file__).with_name("runtime.jpg")), picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])
