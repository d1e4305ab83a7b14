"""Warn of swapped views, and of disparity with the opposite sign, before a model is trained on them."""

import math
from dataclasses import replace
from pathlib import Path

from vection.core.console import warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.formats.disparity import prevailing_sign, read_disparity
from vection.formats.images import check_same_size, read_frames
from vection.geometry.image.stereo_corners import SWAPPED, look_swapped, matched_corners

CHECKED_SAMPLES = 5
"""How many samples are looked at. Either mistake affects a whole dataset, so a few are enough."""


def _is_swapped(row: Row) -> bool:
    """Read a row's first pair, and tell whether its left and right views look exchanged."""
    views = read_frames([row["left1"], row["right1"]])
    check_same_size({row["left1"]: views[0], row["right1"]: views[1]})
    left_x, right_x = matched_corners(*views)[..., 0]
    return look_swapped(left_x - right_x)


def _spread(rows: list[Row]) -> list[Row]:
    """Choose a few rows, evenly spaced through the dataset."""
    return rows[:: max(1, math.ceil(len(rows) / CHECKED_SAMPLES))]


def warn_if_swapped(rows: list[Row]) -> None:
    """Warn if most of a few samples have their left and right views exchanged."""
    checked = _spread(rows)
    swapped = list(filter(_is_swapped, checked))
    if 2 * len(swapped) > len(checked):
        warn(f"{swapped[0]['left1']} and {swapped[0]['right1']}: {SWAPPED}")


def warn_if_negated(rows: list[Row]) -> None:
    """Warn if the true disparity of any of a few samples is mostly negative."""
    columns = ("disparity1", "disparity2")
    rows = [row for row in rows if "levels" not in row]  # Disparity in a grey picture has no sign.
    labels = (row[name] for name in columns for row in _spread([row for row in rows if name in row]))
    path = next((path for path in labels if prevailing_sign(read_disparity(path)) < 0), None)
    if path:
        warn(
            f"{path} holds negative disparity, which the built-in models cannot predict. Disparity is x in "
            "the left view minus x in the right one. If these files have the opposite sign, as those of "
            "the FlyingThings3D subset and of some cameras do, negate them."
        )


def with_swap_warnings(dataset_format: DatasetFormat) -> DatasetFormat:
    """Wrap a stereo dataset format so that listing it warns of swapped views and of negative disparity."""

    def samples(root: Path, context: Context) -> list[Row]:
        """List a stereo dataset's samples, and check a few for swapped views and negative disparity."""
        rows = list(dataset_format.samples(root, context))
        if context.labels:  # Predicting has checks of its own, on the rectified views.
            warn_if_swapped(rows)
            warn_if_negated(rows)
        return rows

    return replace(dataset_format, samples=samples)
