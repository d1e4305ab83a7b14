"""Planning remixed scenes: synthetic pairs cut from the user's frames, with their speed and noise."""

import math

import cv2
import numpy as np

from vection.core.tasks import Row
from vection.data.flow.samples import FRAMES, load
from vection.geometry.image.classical import dis
from vection.geometry.image.warping import sample_at, speed
from vection.params.data import DataParams

BACKDROPS = 32
"""At most this many of the user's frames are measured, and cut into scenes."""
MIN_SPEED_PX = 2
"""Scenes move by about this much even if the footage is still, because otherwise they would teach nothing."""
SEEDS_PER_RUN = 10**7
"""Each value of `data.synthetic.seed` has its own range of so many scene seeds."""
UNCLIPPED_LEVELS = (2, 250)
"""Noise is measured between these grey levels only, since a clipped sky or shadow has none."""
_NORMAL_MEDIAN = 0.6745  # The median absolute value of a standard normal variable.


def remix(rows: list[Row], data: DataParams) -> list[Row]:
    """List synthetic flow samples that will be cut from real training frames, at their speed and noise.

    `rows` are the real training samples, and `data.synthetic.scenes` says how many to list.

    As for other synthetic scenes, a row holds a seed and no pixels. It also names the frame to cut from.
    """
    options = data.synthetic
    height, width = options.size
    backdrops = [
        {"backdrop": row["frame1"], "keys": row["keys"], "digest": row["digest"]} | _measure(row)
        for row in rows[:: math.ceil(len(rows) / BACKDROPS)]
    ]
    first = (options.seed + 1) * SEEDS_PER_RUN
    return [
        {"id": f"remix{seed}", "seed": seed, "height": height, "width": width}
        | backdrops[seed % len(backdrops)]
        for seed in range(first, first + options.scenes)
    ]


def _measure(row: Row) -> Row:
    """Measure how fast a real pair moves, and how noisy it is.

    Both are measured at half size, because compression smears noise over neighbouring pixels.

    Returns:
        `speed`, the 90th percentile in pixels; and `noise` and `colourNoise`, the standard deviations of
        the brightness and of the colours, in grey levels.
    """
    sample = load(row, labels=False)
    half = [max(1, side // 2) for side in sample["frame1"].shape[1::-1]]
    first, second = (
        cv2.resize(sample[name].astype(np.float32), half, interpolation=cv2.INTER_AREA) for name in FRAMES
    )
    flow = dis({"frame1": first.astype(np.uint8), "frame2": second.astype(np.uint8)})["flow"]
    # The flow is rounded to whole pixels, since interpolating would smooth the noise away.
    aligned = sample_at(second, flow.round())
    flat = _flattest(first, np.isfinite(aligned[..., 0]))
    # Each estimate is too high: misalignment adds to the first, and texture to the second.
    over_time = _noise_deviations((aligned - first)[flat])
    between_neighbours = _noise_deviations((np.roll(first, 1, 1) - first)[flat])
    noise, colour = np.minimum(over_time, between_neighbours)
    fast = max(2 * float(np.percentile(speed(flow), 90)), MIN_SPEED_PX)
    return {"speed": round(fast, 2), "noise": round(noise, 2), "colourNoise": round(colour, 2)}


def _flattest(frame: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Mask the quarter of the `seen` pixels with the least gradient, where noise is easiest to measure."""
    smooth = cv2.GaussianBlur(frame.mean(-1), (0, 0), 1)
    slope = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))), (9, 9))
    darkest, brightest = UNCLIPPED_LEVELS
    usable = seen & (smooth > darkest) & (smooth < brightest)
    return usable & (slope <= np.percentile(slope[usable], 25)) if usable.any() else usable


def _noise_deviations(differences: np.ndarray) -> list[float]:
    """Estimate the standard deviations of brightness noise and colour noise in full-size frames.

    `differences` is [n, 3]: the RGB differences between matching pixels of two half-size frames.
    """
    shared = differences.mean(-1, keepdims=True)
    return [
        float(np.median(np.abs(part))) / _NORMAL_MEDIAN * 2**0.5 if part.size else 0.0
        for part in (shared, differences - shared)
    ]
