"""A reader of KITTI's raw recordings (Geiger, Lenz, Stiller and Urtasun 2013), as unlabelled footage."""

from pathlib import Path

from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.flow.datasets.footage import read_footage


def _cameras(root: Path) -> list[Path]:
    """Find the left colour camera's frame folders in KITTI raw data: a drive, a day, or several days.

    The other three cameras film the same things, so they would teach little more.
    """
    return [folder for depth in range(3) for folder in sorted(root.glob("*/" * depth + "image_02/data"))]


def _samples(root: Path, context: Context) -> list[Row]:
    """List the pairs of consecutive frames from the left colour camera of every KITTI raw drive."""
    return read_footage(root, context, _cameras(root))


KITTI_RAW = DatasetFormat(
    "DATE/DATE_drive_NNNN_sync/image_02/data", lambda root: bool(_cameras(root)), _samples
)
