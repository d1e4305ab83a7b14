"""The functions by which each task's data is listed, read and augmented."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vection.core.tasks import Arrays, Row
from vection.data.dataset_format import DatasetFormat
from vection.data.driving import datasets as driving_datasets
from vection.data.driving import examples as driving_examples
from vection.data.driving import samples as driving
from vection.data.flow import datasets as flow_datasets
from vection.data.flow import examples as flow_examples
from vection.data.flow import samples as flow
from vection.data.sceneflow import datasets as sceneflow_datasets
from vection.data.sceneflow import examples as sceneflow_examples
from vection.data.sceneflow import samples as sceneflow
from vection.params.data import DataParams
from vection.params.schema import Params


@dataclass(frozen=True)
class TaskData:
    """Everything that the data layer needs to know about one task.

    Attributes:
        formats: its dataset formats by their names in `data.format`, in the order in which `auto` tries them.
        generate: lists the rows of its synthetic samples, each with its `split`. Files go in the folder.
        files: the manifest's columns that name files.
        load: reads and checks a row's sample. The second argument says whether to read its truth too.
        example: augments a sample into a training example. The last argument has the keys that the loss
            reads. All examples have the same shapes.
        balance: returns classes that training should draw equally often. Each array has a label for every
            sample, and divides the classes of the array before it further.
    """

    formats: Mapping[str, DatasetFormat]
    generate: Callable[[DataParams, Path], list[Row]]
    files: tuple[str, ...]
    load: Callable[[Row, bool], Arrays]
    example: Callable[[Arrays, np.random.Generator, Params, Container[str] | None], Arrays]
    balance: Callable[[pd.DataFrame, Params], list[np.ndarray]] = lambda table, params: []


DATA = {
    "flow": TaskData(
        flow_datasets.FORMATS, flow_datasets.generate, flow.FILES, flow.load, flow_examples.example
    ),
    "sceneflow": TaskData(
        sceneflow_datasets.FORMATS,
        sceneflow_datasets.generate,
        sceneflow.FILES,
        sceneflow.load,
        sceneflow_examples.example,
    ),
    "driving": TaskData(
        driving_datasets.FORMATS,
        driving_datasets.generate,
        driving.FILES,
        driving.load,
        driving_examples.example,
        driving_examples.balance,
    ),
}
