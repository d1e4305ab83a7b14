"""The rows of scenes that are cut from the user's frames, and move and flicker about as those do."""

import cv2
import numpy as np

from vection.core.tasks import Row
from vection.data.flow.samples import FRAMES, load
from vection.geometry.image.classical import dis
from vection.geometry.image.warping import sample_at, speed
from vection.params.data import DataParams

BACKDROPS = 32
_LEAST_SPEED = 2  # Pixels. Scenes that hardly move teach nothing.
_NORMAL_MEDIAN = 0.6745  # Of a unit normal's size.


def remix(rows: list[Row], data: DataParams) -> list[Row]:
    """`rows` are real training samples. As for other synthetic scenes, a row holds a seed and no pixels."""
    options = data.synthetic
    height, width = options.size
    backdrops = [
        {"backdrop": row["frame1"], "keys": row["keys"], "digest": row["digest"]} | _measure(row)
        for row in rows[:: -(-len(rows) // BACKDROPS)]
    ]
    first = (options.seed + 1) * 10**7
    return [
        {"id": f"remix{seed}", "seed": seed, "height": height, "width": width}
        | backdrops[seed % len(backdrops)]
        for seed in range(first, first + options.scenes)
    ]


def _measure(row: Row) -> Row:
    """A pair's `speed` in pixels, and the noise of its brightness and of its colours, in grey levels.

    They are taken at half size, because compression smears noise over neighbouring pixels.
    """
    sample = load(row, labels=False)
    half = [max(1, side // 2) for side in sample["frame1"].shape[1::-1]]
    first, second = (
        cv2.resize(sample[name].astype(np.float32), half, interpolation=cv2.INTER_AREA) for name in FRAMES
    )
    flow = dis({"frame1": first.astype(np.uint8), "frame2": second.astype(np.uint8)})["flow"]
    # Whole pixels, since interpolating would smooth the noise away.
    aligned = sample_at(second, flow.round())
    flat = _flattest(first, np.isfinite(aligned[..., 0]))
    # Misalignment adds to the change over time, and texture to that between neighbours.
    noise, colour = np.min([_spreads((x - first)[flat]) for x in (aligned, np.roll(first, 1, 1))], 0)
    fast = max(2 * float(np.percentile(speed(flow), 90)), _LEAST_SPEED)
    return {"speed": round(fast, 2), "noise": round(noise, 2), "colourNoise": round(colour, 2)}


def _flattest(frame: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The quarter of the `seen` pixels in which a misalignment changes least. A clipped sky has no noise."""
    smooth = cv2.GaussianBlur(frame.mean(-1), (0, 0), 1)
    slope = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))), (9, 9))
    usable = seen & (smooth > 2) & (smooth < 250)
    return usable & (slope <= np.percentile(slope[usable], 25)) if usable.any() else usable


def _spreads(differences: np.ndarray) -> list[float]:
    """Of one frame's noise at full size, in brightness and colour, from [n, 3] differences at half size."""
    shared = differences.mean(-1, keepdims=True)
    return [
        float(np.median(np.abs(part))) / _NORMAL_MEDIAN * 2**0.5 if part.size else 0.0
        for part in (shared, differences - shared)
    ]
