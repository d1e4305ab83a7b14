"""Holding out validation samples without letting neighbouring frames leak into training."""

import hashlib
from collections import Counter

from vection.core.tasks import Row

MAX_GAP = 50
"""In frames: the most that are left unused between the training and validation parts of a single scene."""
_FRAMES_PER_GAP_FRAME = 20
"""Below that limit, the gap takes one twentieth of the scene, so a short one keeps most frames."""


def split(rows: list[Row], fraction: float) -> list[str]:
    """Assign each row to `train`, to `validation`, or to the `gap`, which is used for neither.

    An official split wins. Otherwise whole scenes are held out, or the end of a single scene. The choice
    depends on names alone, so it is the same for every seed and on every machine. A row that is `derived`,
    with a label that was made up for training, is never used for validation.

    Args:
        fraction: about how much of the samples to hold out, from 0 to 1.
    """
    sides = zip(rows, _sides(rows, fraction), strict=True)
    return ["gap" if side == "validation" and row.get("derived") else side for row, side in sides]


def _sides(rows: list[Row], fraction: float) -> list[str]:
    """Assign each row to training, validation or the gap: by the official split, else by scene or time."""
    if any(row.get("split") == "validation" for row in rows):
        return [row.get("split", "train") for row in rows]
    if fraction == 0:
        return ["train"] * len(rows)
    sizes = Counter(row["scene"] for row in rows)
    if len(sizes) == 1:
        return _split_by_time([row.get("time", index) for index, row in enumerate(rows)], fraction)
    held_out = _scenes_to_hold_out(sizes, fraction)
    return ["validation" if row["scene"] in held_out else "train" for row in rows]


def _scenes_to_hold_out(sizes: Counter[str], fraction: float) -> set[str]:
    """Choose scenes that hold about `fraction` of all samples: at least one scene, and never all of them.

    Args:
        sizes: the number of samples in each scene.
    """
    # Sorting by a hash of the name shuffles the scenes in the same way on every machine.
    shuffled = sorted(
        sizes, key=lambda scene: hashlib.sha256(scene.encode(errors="surrogateescape")).digest()
    )
    chosen: set[str] = set()
    samples_wanted = sizes.total() * fraction
    for scene in shuffled:
        brings_us_closer = sizes[scene] <= 2 * samples_wanted
        if brings_us_closer and len(chosen) < len(sizes) - 1:
            chosen.add(scene)
            samples_wanted -= sizes[scene]
    return chosen or {min(shuffled, key=sizes.__getitem__)}


def _split_by_time(times: list[int], fraction: float) -> list[str]:
    """Hold out the end of a single scene, after a gap. A scene too short for that is all used to train."""
    moments = sorted(set(times))
    gap = min(max(1, len(moments) // _FRAMES_PER_GAP_FRAME), MAX_GAP)
    held_out = min(max(1, round(fraction * len(moments))), len(moments) - gap - 1)
    if held_out < 1:
        return ["train"] * len(times)
    gap_start = moments[-held_out - gap]
    validation_start = moments[-held_out]

    def side(time: int) -> str:
        """Return the split that a frame at `time` belongs to: `train`, `gap` or `validation`."""
        if time < gap_start:
            return "train"
        return "gap" if time < validation_start else "validation"

    return [side(time) for time in times]
