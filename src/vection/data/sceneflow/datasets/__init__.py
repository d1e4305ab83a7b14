"""The supported layouts of stereo and scene-flow datasets, and the listing of synthetic samples."""

from pathlib import Path

from vection.core.tasks import Row
from vection.data.flow import datasets as flow_datasets
from vection.data.sceneflow.datasets import kitti, middlebury, rig, things
from vection.data.sceneflow.datasets.swapping import with_swap_warnings
from vection.params.data import DataParams

FORMATS = {
    "kitti2015": with_swap_warnings(kitti.KITTI2015),
    "kitti2012": with_swap_warnings(kitti.KITTI2012),
    "middlebury": with_swap_warnings(middlebury.MIDDLEBURY),
    "flyingthings": things.FULL,
    "flyingthings-subset": things.SUBSET,
    "csv": with_swap_warnings(rig.CSV),
    "rig": with_swap_warnings(rig.FOLDERS),
}


def generate(data: DataParams, folder: Path) -> list[Row]:
    """List the synthetic scene-flow samples: the flow task's rows, each with a maximum disparity added."""
    disparity = data.synthetic.max_disparity
    return [row | {"disparity": disparity} for row in flow_datasets.generate(data, folder)]
