"""The rows of scenes that are cut from the user's frames, and move and flicker about as those do."""

import cv2
import numpy as np

from vection.flow.baselines import dis
from vection.flow.colour import speed
from vection.flow.data import FRAMES, load
from vection.flow.metrics import sample_at
from vection.params.schema import DataParams
from vection.tasks import Row

BACKDROPS = 32
_LEAST_SPEED = 2  # Pixels. Scenes that hardly move teach nothing.
_NORMAL_MEDIAN = 0.6745  # Of a unit normal's size.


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
    left_over = np.nan_to_num(sample_at(pair["frame2"].astype(np.float32), flow.round()) - pair["frame1"])
    shared = left_over.mean(-1, keepdims=True)
    noise, colour = (
        round(float(2 * np.median(np.abs(part)) / _NORMAL_MEDIAN / np.sqrt(2)), 2)
        for part in (shared, left_over - shared)
    )
    fast = max(2 * float(np.percentile(speed(flow), 90)), _LEAST_SPEED)
    return {"speed": round(fast, 2), "noise": noise, "colourNoise": colour}
