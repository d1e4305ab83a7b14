"""Reading the params files of earlier releases."""

from typing import Any

PARAMS_VERSION = 2
_PUBLISHED = {"model": ("pwcnet", "flownets", "dwarf"), "loss": ("multiscale", "finetune", "unsupervised")}
"""The variants whose `published` is true by default. In format 1 it was false."""


def migrate_params(values: dict[str, Any]) -> list[str]:
    """Make params of format 1, in place, mean what they did. Returns what could not be kept."""
    if "formatVersion" in values:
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
