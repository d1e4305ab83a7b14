"""How scene-flow datasets lie on disk, and the rows of synthetic ones."""

from pathlib import Path

from vection.core.tasks import Row
from vection.data.flow import datasets as flow_datasets
from vection.data.sceneflow.datasets import kitti, middlebury, rig, things
from vection.data.sceneflow.datasets.swapping import watched
from vection.params.data import DataParams

FORMATS = {
    "kitti2015": watched(kitti.KITTI2015),
    "kitti2012": watched(kitti.KITTI2012),
    "middlebury": watched(middlebury.MIDDLEBURY),
    "flyingthings": things.FULL,
    "flyingthings-subset": things.SUBSET,
    "csv": watched(rig.CSV),
    "rig": watched(rig.FOLDERS),
}


def generate(data: DataParams, folder: Path) -> list[Row]:
    disparity = data.synthetic.max_disparity
    return [row | {"disparity": disparity} for row in flow_datasets.generate(data, folder)]
