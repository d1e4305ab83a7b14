"""Noticing swapped views, and disparity with the opposite sign, before a model is trained on them."""

from dataclasses import replace
from pathlib import Path

from vection.core.console import warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.formats.disparity import prevailing_sign, read_disparity
from vection.formats.images import check_same_size, read_frames
from vection.geometry.image.stereo_corners import SWAPPED, look_swapped, matched_corners

LOOKED_AT = 5


def _is_swapped(row: Row) -> bool:
    views = read_frames([row["left1"], row["right1"]])
    check_same_size({row["left1"]: views[0], row["right1"]: views[1]})
    ours, theirs = matched_corners(*views)[..., 0]
    return look_swapped(ours - theirs)


def _spread(rows: list[Row]) -> list[Row]:
    return rows[:: -(-len(rows) // LOOKED_AT) or 1]


def warn_if_swapped(rows: list[Row]) -> None:
    swapped = list(filter(_is_swapped, _spread(rows)))
    if 2 * len(swapped) > len(_spread(rows)):
        warn(f"{swapped[0]['left1']} and {swapped[0]['right1']}: {SWAPPED}")


def warn_if_negated(rows: list[Row]) -> None:
    columns = ("disparity1", "disparity2")
    rows = [row for row in rows if "levels" not in row]  # A picture has no sign.
    labels = (row[name] for name in columns for row in _spread([row for row in rows if name in row]))
    if path := next((path for path in labels if prevailing_sign(read_disparity(path)) < 0), None):
        warn(
            f"{path} holds negative disparity, which the built-in models cannot predict. Disparity is x in "
            "the left view less x in the right one. If these files have the opposite sign, as those of "
            "the FlyingThings3D subset and of some cameras do, negate them."
        )


def watched(dataset_format: DatasetFormat) -> DatasetFormat:
    """`dataset_format`, with those warnings."""

    def samples(root: Path, context: Context) -> list[Row]:
        rows = list(dataset_format.samples(root, context))
        if context.labels:  # Predicting has checks of its own, on the rectified views.
            warn_if_swapped(rows)
            warn_if_negated(rows)
        return rows

    return replace(dataset_format, samples=samples)
