"""Keeping samples that appear twice, through links or as copies, from leaking into validation."""

import os
from functools import cache
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from vection.core.console import some, warn
from vection.core.tasks import Row


def without_linked_twins(rows: list[Row], root: Path) -> list[Row]:
    """Leave out each sample that is only another sample again, reached through a link to its folder.

    If an official split holds one of the two out for validation, that is the one that stays.
    """
    real_folder = cache(os.path.realpath)
    first_files: dict[object, list[Path]] = {}
    dropped = set()
    validation_first = sorted(enumerate(rows), key=lambda item: item[1].get("split") != "validation")
    for index, row in validation_first:
        files = [value for value in row.values() if isinstance(value, Path)]
        identity = (row.get("index"), *((real_folder(file.parent), file.name) for file in files))
        if first_files.setdefault(identity, files) != files:
            dropped.add(index)
    if dropped:
        names = some([rows[index]["id"] for index in sorted(dropped)])
        warn(f"{root}: left out {len(dropped):,} samples that a folder link repeats: {names}")
    return [row for index, row in enumerate(rows) if index not in dropped]


def with_copies_together(rows: list[Row], root: Path) -> list[Row]:
    """Merge scenes that hold copies of the same sample, so that they stay on one side of the split.

    Copies are recognised by their `keys`, the hashes of their images. An official split is left alone.
    """
    scenes = DisjointSet(row["scene"] for row in rows)
    first_scene_with_keys: dict[str, str] = {}
    copies = []
    for row in rows:
        first_scene = first_scene_with_keys.setdefault(row["keys"], row["scene"])
        if scenes.merge(first_scene, row["scene"]):
            copies.append(row["id"])
    if not copies or any(row.get("split") == "validation" for row in rows):
        return rows
    if len(first_scene_with_keys) == 1:
        warn(f"{root}: every sample has the same images, so validation will say nothing")
        return rows
    warn(f"{root} holds copies of samples, such as {some(copies)}. Each stays beside its original.")
    return [row | {"scene": scenes[row["scene"]]} for row in rows]


def without_leaks(rows: list[Row]) -> list[Row]:
    """Take a sample out of training if another dataset of the mix has the same images in validation.

    Its split becomes `gap`.
    """
    validated_by = {
        row["keys"]: row["source"] for row in rows if row["split"] == "validation" and row["keys"]
    }

    def leaks(row: Row) -> bool:
        """Tell whether a training row has the same images as another source's validation row."""
        return row["split"] == "train" and validated_by.get(row["keys"], row["source"]) != row["source"]

    return [row | {"split": "gap"} if leaks(row) else row for row in rows]
