"""Choosing the samples that an export is calibrated on, and making some where there is no dataset."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vection.core.console import counted, warn
from vection.core.tasks import Arrays
from vection.evaluation.export_samples import CALIBRATION_SAMPLES, check_count, read_samples
from vection.params.data import DataParams
from vection.params.schema import Params


@dataclass(frozen=True)
class Calibration:
    """The samples on which int8 quantisation measures the range of each activation.

    Attributes:
        kind: where they come from, which is `training` or `synthetic`.
    """

    samples: list[Arrays]
    kind: str

    def describe(self) -> str:
        """Name the samples for a message, as in "8 training samples"."""
        return counted(len(self.samples), f"{self.kind} sample")


def saved_calibration(params: Params, path: Path) -> Calibration:
    """Read the training samples that the evaluate stage saved at `path`, or else make synthetic ones."""
    samples = read_samples(path) if path.is_file() else []
    if samples:
        return Calibration(samples, "training")
    advice = "" if path.is_file() else " To use training samples, run `dvc repro --force -s evaluate` first."
    warn(f"the evaluation saved no training samples, so int8 is calibrated on synthetic ones.{advice}")
    return Calibration(synthetic_samples(params, CALIBRATION_SAMPLES), "synthetic")


def split_synthetic(params: Params) -> tuple[list[Arrays], Calibration]:
    """Generate the samples that a reduced format is judged on, and others to calibrate it on."""
    samples = synthetic_samples(params, check_count(params.task) + CALIBRATION_SAMPLES)
    # Driving samples follow one route, so both sets must be drawn from all along it.
    for_calibration = set(np.linspace(0, len(samples) - 1, CALIBRATION_SAMPLES).round().tolist())
    judged = [sample for index, sample in enumerate(samples) if index not in for_calibration]
    others = [sample for index, sample in enumerate(samples) if index in for_calibration]
    return judged, Calibration(others, "synthetic")


def synthetic_samples(params: Params, count: int) -> list[Arrays]:
    """Generate `count` samples with their truth, by the settings in `data.synthetic`."""
    from vection.data.preparing import prepare  # It is slow to import, and the stage seldom needs it.

    few = params.data.synthetic.model_copy(update={"scenes": count, "routes": 1})
    data = DataParams().model_copy(update={"synthetic": few, "validation_share": 0})
    with TemporaryDirectory() as scratch:
        samples = prepare(params.task, data, Path(scratch)).spread(count)
        return [samples.load(index) for index in range(len(samples))]
