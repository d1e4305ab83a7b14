"""Reading the params files of earlier releases."""

import re
from pathlib import Path
from typing import Any

from vection.core.console import VectionError
from vection.formats.files import check_version

PARAMS_VERSION = 2
_PUBLISHED = {"model": ("pwcnet", "flownets", "dwarf"), "loss": ("multiscale", "finetune", "unsupervised")}
"""The variants whose `published` is true by default. In format 1 it was false."""


def check_params_version(values: dict[str, Any], path: Path) -> None:
    """Refuse params in a format that this release cannot read, and make their `formatVersion` an integer.

    Like any other number in the file, the version may be written as `"2"` or `2.0`.
    """
    if "formatVersion" not in values:
        return
    written = str(values["formatVersion"])
    digits = written.strip().removesuffix(".0")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", digits):
        raise VectionError(
            f'{path}: formatVersion must be a whole number such as {PARAMS_VERSION}, not "{written}"'
        )
    check_version(path, int(digits), PARAMS_VERSION)
    values["formatVersion"] = int(digits)


def migrate_params(values: dict[str, Any]) -> list[str]:
    """Make params of format 1, in place, mean what they did. Returns what could not be kept."""
    if values.get("formatVersion", 1) != 1:
        return []
    lost = []
    for key, variants in _PUBLISHED.items():
        if not isinstance(section := values.get(key), dict):
            continue
        for name in variants:
            if name in section or name == section.get("name"):
                section[name] = options = section.get(name) or {}
                if isinstance(options, dict):
                    options.setdefault("published", False)
    augment = values.get("augment")
    if values.get("task", "flow") == "flow" and isinstance(augment, dict) and "zoomChance" in augment:
        augment["zoomChance"] = 1.0  # Flow ignored it.
    if isinstance(loss := values.get("loss"), dict):
        loss.pop("adapt", None)
        if loss.get("name") == "adapt":
            loss["name"] = "census"
            lost.append("the adapt loss is gone, since it raised the error, and census stands in for it")
    values["formatVersion"] = PARAMS_VERSION
    return lost
