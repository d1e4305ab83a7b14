"""The formats of driving logs, and the recording of synthetic ones."""

from pathlib import Path

from vection.core.tasks import Row
from vection.data.driving.datasets import carla, donkeycar, table, udacity
from vection.params.data import DataParams

FORMATS = {"carla": carla.HDF5, "donkeycar": donkeycar.TUBS, "udacity": udacity.LOGS, "csv": table.CSV}


def generate(data: DataParams, folder: Path) -> list[Row]:
    """Record the expert in the simulator, write its images to `folder`, and return their manifest rows."""
    from vection.data.driving.datasets.recording import record  # highway-env is slow to import.

    return record(data, folder)
