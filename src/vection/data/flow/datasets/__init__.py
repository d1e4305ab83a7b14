"""The supported layouts of optical flow datasets, and the listing of synthetic samples."""

from pathlib import Path

from vection.core.tasks import Row
from vection.data.flow.datasets import (
    benchmarks,
    footage,
    kitti_raw,
    listed,
    pair_table,
    spring,
    tartanair,
    things,
)
from vection.params.data import DataParams

FORMATS = {
    "middlebury": benchmarks.MIDDLEBURY,
    "sintel": benchmarks.SINTEL,
    "flyingchairs": benchmarks.FLYINGCHAIRS,
    "kitti2012": benchmarks.KITTI2012,
    "kitti2015": benchmarks.KITTI2015,
    "hd1k": benchmarks.HD1K,
    "kitti-raw": kitti_raw.KITTI_RAW,
    "flyingthings": things.FULL,
    "flyingthings-subset": things.SUBSET,
    "spring": spring.SPRING,
    "tartanair": tartanair.TARTANAIR,
    "csv": pair_table.CSV,
    "lists": listed.LISTS,
    "footage": footage.FOOTAGE,
}
"""Each format by its name in `data.format`, in the order in which `auto` tries them."""
MAX_VALIDATION_SCENES = 200
"""More synthetic scenes than this would make validation slower, and little more precise."""
_SCENES_PER_SEED = 10**7
"""Each `data.synthetic.seed` has a range of this many scene seeds. The first range is for validation."""


def generate(data: DataParams, folder: Path) -> list[Row]:
    """List the rows of the synthetic flow dataset, each with its split.

    A row holds only a seed and a few settings, since drawing a scene costs little more than reading it
    would. The validation scenes are the same whatever `data.synthetic.seed` is.
    """
    options = data.synthetic
    height, width = options.size
    shared: Row = {"height": height, "width": width, "speed": options.max_speed}
    names = [options.style] if isinstance(options.style, str) else options.style
    # Prepared data from before there were styles has no such column, so a row without one means `plain`.
    styles: list[Row] = [{} if name == "plain" else {"style": name} for name in names]
    held_out = min(max(1, round(options.scenes * data.validation_share)), MAX_VALIDATION_SCENES)
    first_seed = (options.seed + 1) * _SCENES_PER_SEED
    seeds = {
        "train": range(first_seed, first_seed + options.scenes),
        "validation": range(held_out if data.validation_share else 0),
    }
    return [
        {"id": f"scene{seed}", "split": split, "seed": seed} | shared | styles[seed % len(styles)]
        for split in seeds
        for seed in seeds[split]
    ]
