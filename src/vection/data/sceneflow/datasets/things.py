"""FlyingThings3D and its subset: the flow task's pairs, with their right views and disparities."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vection.core.tasks import Row
from vection.data.dataset_format import Context, unpacked
from vection.data.flow.datasets import things

COLUMNS = {"flow": ["flow"], "disparity1": ["disparity1"], "disparity2": ["disparity1", "change"]}
"""The files that give each output's truth."""


def in_subset(disparity: Path) -> bool:
    """Tell whether a path is a left disparity file of the FlyingThings3D subset, which stores it negated."""
    place = Path(os.path.abspath(disparity))
    return any(place.match(f"{part}/disparity/left/*.pfm") for part in ("train", "val"))


def _with_stereo(pair: Row, right: Path, disparity: Path, change: Path) -> Row:
    """Turn a FlyingThings3D flow sample into a scene-flow one, by adding its right views and disparities."""
    row = dict(pair)
    first, second = row.pop("frame1"), row.pop("frame2")
    row |= {"left1": first, "right1": right / first.name, "left2": second, "right2": right / second.name}
    return row | {"disparity1": disparity / f"{first.stem}.pfm", "change": change / f"{first.stem}.pfm"}


def _full(root: Path, context: Context) -> Iterator[Row]:
    """List the samples of the full FlyingThings3D."""
    disparity, change = (unpacked(root, name, things.ARCHIVES) for name in ("disparity", "disparity_change"))
    for pair, clip, place in things.full_pairs(root, context.labels):
        yield _with_stereo(
            pair, clip / "right", disparity / place / "left", change / place / "into_future/left"
        )


def _subset(root: Path, context: Context) -> Iterator[Row]:
    """List the samples of the FlyingThings3D subset."""
    for pair, part in things.subset_pairs(root):
        change = part / "disparity_change/left/into_future"
        yield _with_stereo(pair, part / "image_clean/right", part / "disparity/left", change)


FULL = replace(things.FULL, samples=_full, expects=f"{things.FULL.expects}, disparity and disparity_change")
SUBSET = replace(things.SUBSET, samples=_subset, expects=f"{things.SUBSET.expects}, disparity and its change")
