"""Convert the params files of earlier releases to today's format."""

import re
from pathlib import Path
from typing import Any

from vection.core.console import VectionError
from vection.formats.files import check_version

PARAMS_VERSION = 2
"""The `formatVersion` that this release writes. A file without that key is of format 1."""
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
    """Rewrite params of format 1, in place, so that they mean the same in today's format.

    Returns:
        A warning for each setting whose meaning could not be kept.
    """
    if values.get("formatVersion", 1) != 1:
        return []
    _turn_published_off(values)
    augment = values.get("augment")
    if values.get("task", "flow") == "flow" and isinstance(augment, dict) and "zoomChance" in augment:
        augment["zoomChance"] = 1.0  # In format 1, the flow task ignored this key and always zoomed.

    warnings = []
    loss = values.get("loss")
    if isinstance(loss, dict):
        loss.pop("adapt", None)
        if loss.get("name") == "adapt":
            loss["name"] = "census"
            warnings.append("the adapt loss is gone, since it raised the error, and census stands in for it")
    values["formatVersion"] = PARAMS_VERSION
    return warnings


def _turn_published_off(values: dict[str, Any]) -> None:
    """Add `published: false`, the old default, to each model or loss that format-1 params mention."""
    for key, variants in _PUBLISHED.items():
        section = values.get(key)
        if not isinstance(section, dict):
            continue
        for name in variants:
            if name in section or name == section.get("name"):
                section[name] = section.get(name) or {}
                if isinstance(section[name], dict):
                    section[name].setdefault("published", False)
