"""The rows of scenes that are cut from the user's frames, and move and flicker about as those do."""

import cv2
import numpy as np

from vection.flow.baselines import dis, grey
from vection.flow.colour import speed
from vection.flow.data import FRAMES, load
from vection.flow.metrics import sample_at
from vection.params.schema import DataParams
from vection.tasks import Row

BACKDROPS = 32
_LEAST_SPEED = 2  # Pixels. Scenes that hardly move teach nothing.
_NORMAL_SPREAD = 1.2533  # A normal distribution's, over its mean size.


def remix(rows: list[Row], data: DataParams) -> list[Row]:
    """`rows` are real training samples. As for other generated scenes, a row holds a seed and no pixels."""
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
    """A pair's `speed` in pixels, and its noise in grey levels: what is left once it is aligned.

    They are taken at half size, because compression smears noise over neighbouring pixels.
    """
    sample = load(row, labels=False)
    half = [max(1, side // 2) for side in sample["frame1"].shape[1::-1]]
    pair = {name: cv2.resize(sample[name], half, interpolation=cv2.INTER_AREA) for name in FRAMES}
    flow = dis(pair)["flow"]
    # Whole pixels, since interpolating would smooth the noise away.
    left_over = sample_at(pair["frame2"], flow.round()) - pair["frame1"]
    left_over = left_over[_flattest(pair["frame1"], np.isfinite(left_over[..., 0]))]
    shared = left_over.mean(-1, keepdims=True)
    fast = max(2 * float(np.percentile(speed(flow), 90)), _LEAST_SPEED)
    return {"speed": round(fast, 2), "noise": _spread(shared), "colourNoise": _spread(left_over - shared)}


def _flattest(frame: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The quarter of the `seen` pixels in which a misalignment changes least. A clipped sky has no noise."""
    smooth = cv2.GaussianBlur(grey(frame).astype(np.float32), (0, 0), 1)
    slope = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))), (9, 9))
    usable = seen & (smooth > 2) & (smooth < 250)
    return usable & (slope <= np.percentile(slope[usable], 25)) if usable.any() else usable


def _spread(differences: np.ndarray) -> float:
    """Of one frame's noise at full size, from differences between two frames at half size."""
    return round(float(np.abs(differences).mean()) * _NORMAL_SPREAD * 2**0.5, 2) if differences.size else 0
