"""Writing TensorBoard's logs during training, and a picture of the first batch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tensorflow as tf

from vection.checkpoints.archive import History
from vection.core.tasks import Arrays
from vection.formats.files import write_table
from vection.formats.images import shrink, write_image


class SummaryWriter:
    """Writes a run's curves, graph, memory use and pictures for TensorBoard."""

    def __init__(self, folder: Path, history: History) -> None:
        # A killed run logged steps that will now be repeated, so its curves are written anew.
        for stale in folder.glob("*.curves"):
            stale.unlink()
        self._curves = tf.summary.create_file_writer(str(folder), filename_suffix=".curves")
        self._rest = tf.summary.create_file_writer(str(folder))
        for group, points in (("train", history.curves), ("validation", history.validation)):
            for point in points:
                self.point(group, point)

    def point(self, group: str, values: Mapping[str, float]) -> None:
        """Write scalars to TensorBoard under `group`. `values` holds the `step` and each scalar by name."""
        with self._curves.as_default(int(values["step"])):
            for name in values.keys() - {"step"}:
                tf.summary.scalar(f"{group}/{name}", values[name])
        self._curves.flush()

    def graph(self, graph: tf.Graph) -> None:
        """Write the model's graph to TensorBoard."""
        with self._curves.as_default():  # With the curves, so that a resumed run still has only one.
            tf.summary.graph(graph)
        self._curves.flush()

    def memory(self, step: int) -> None:
        """Log the memory that this process uses, and each GPU's peak, in MiB."""
        with self._rest.as_default(step):
            tf.summary.scalar("memory/processMiB", psutil.Process().memory_info().rss / 2**20)
            for gpu in tf.config.list_logical_devices("GPU"):
                tf.summary.scalar(
                    f"memory/{gpu.name}MiB", tf.config.experimental.get_memory_info(gpu.name)["peak"] / 2**20
                )
        self._rest.flush()

    def pictures(self, step: int, group: str, pictures: Arrays, max_side: int = 640) -> None:
        """Write RGB pictures to TensorBoard by caption, shrunk to at most `max_side` pixels a side."""
        with self._rest.as_default(step):
            for caption, picture in pictures.items():
                tf.summary.image(f"{group}/{caption}", shrink(picture, max_side)[None])
        self._rest.flush()

    def close(self) -> None:
        """Close TensorBoard's log files."""
        self._curves.close()
        self._rest.close()


def write_first_batch(folder: Path, ids: list[str], batch: Arrays, picture: np.ndarray) -> None:
    """Save a run's first batch as a picture, and as a table of each example's statistics."""
    write_image(folder / "first-batch.png", picture)
    table = pd.DataFrame({"id": ids})
    for name, values in batch.items():
        flat = pd.DataFrame(values.reshape(len(ids), -1).T)
        if len(flat) == 1:
            table[name] = values.ravel()
            continue
        for statistic in ("min", "mean", "max"):
            table[f"{name} {statistic}"] = flat.agg(statistic)
        if values.dtype.kind == "f":
            table[f"{name} known"] = flat.notna().mean()
    write_table(folder / "first-batch.csv", table)
