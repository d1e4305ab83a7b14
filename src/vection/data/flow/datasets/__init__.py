"""How flow datasets lie on disk, and the rows of synthetic ones."""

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
MAX_VALIDATION_SCENES = 200


def generate(data: DataParams, folder: Path) -> list[Row]:
    """A row holds only a seed: drawing a scene costs little more than reading it would."""
    options = data.synthetic
    height, width = options.size
    shared: Row = {"height": height, "width": width, "speed": options.max_speed}
    if options.style != "plain":
        shared["style"] = options.style
    held_out = min(max(1, round(options.scenes * data.validation_share)), MAX_VALIDATION_SCENES)
    first = (options.seed + 1) * 10**7  # Validation scenes are the same for every seed.
    seeds = {
        "train": range(first, first + options.scenes),
        "validation": range(held_out if data.validation_share else 0),
    }
    return [
        {"id": f"scene{seed}", "split": split, "seed": seed} | shared
        for split in seeds
        for seed in seeds[split]
    ]
