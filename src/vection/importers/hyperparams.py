"""Turn UnsupFlownet's `hyperParams.json` into a recipe."""

import json
from pathlib import Path
from typing import Any

import yaml

from vection.core.console import VectionError, say, some, warn
from vection.formats.files import atomically, read_json
from vection.importers.recipe import nested
from vection.params.loading import validate
from vection.params.published_keys import UNSUPFLOWNET
from vection.params.recipes import Recipe, load_recipe

BASE_RECIPE = "unsupflownet"
_KITTI = {"data.prefer": "kitti-raw", "augment.crop": [320, 1152]}
_DATASETS: dict[str, dict[str, Any]] = {
    "kitti2012": _KITTI,
    "kitti2015": _KITTI | {"evaluate.paper": None},
    "sintel": {"data.prefer": "sintel", "augment.crop": [384, 960], "evaluate.paper": None},
}
"""Our settings for each value of `dataset`. Their trainer reads the same footage for both of KITTI's."""
_TERM_FIELDS = {
    "photoParams": ("scale", "robustness"),
    "smoothOccParams": ("scale", "robustness"),
    "smoothParams": ("scale", "robustness", "weight"),
    "smooth2ndParams": ("scale", "robustness", "weight"),
    "gradParams": ("scale", "robustness", "weight"),
}
"""The fields that their code reads from the section of each loss term. Ours have the same names."""
_OUR_KEYS = {theirs: ours.key for theirs, ours in UNSUPFLOWNET.items() if theirs not in _TERM_FIELDS} | {
    f"{term}.{field}": f"{UNSUPFLOWNET[term].key}.{field}"
    for term, fields in _TERM_FIELDS.items()
    for field in fields
}
"""Our dotted key for each of theirs."""


def import_hyperparams(file: Path, recipe: Path) -> None:
    """Convert UnsupFlownet's settings `file` to a new `recipe`, warning of each key that is left out."""
    theirs = _read_settings(file)
    left_out = _remove_untranslatable(theirs)
    changes = {"extends": BASE_RECIPE} | nested(_translate(theirs))
    _check_values(file, changes)

    with atomically(recipe) as draft:
        heading = "# UnsupFlownet, with settings that were imported from a hyperParams.json.\n"
        draft.write_text(heading + yaml.safe_dump(changes, sort_keys=False, default_flow_style=None), "utf-8")
    for key, reason in left_out.items():
        warn(f"{file}: {key} was not carried over, because {reason}")
    say(f"Imported {len(theirs)} of UnsupFlownet's settings as {recipe}. Next: `vection use {recipe.stem}`.")


def _read_settings(file: Path) -> dict[str, Any]:
    """Read UnsupFlownet's `hyperParams.json` as a flat mapping, with keys such as `photoParams.scale`."""
    content = read_json(file)
    settings: dict[str, Any] = {}
    for key, value in content.items() if isinstance(content, dict) else ():
        if isinstance(value, dict) and key not in _OUR_KEYS:
            settings |= {f"{key}.{field}": inner for field, inner in value.items()}
        elif key in _TERM_FIELDS or key == "lossComponents":
            raise VectionError(f"{file}: {key} must be a section in braces, not {json.dumps(value)}")
        else:
            settings[key] = value
    if not settings.keys() & _OUR_KEYS.keys():
        raise VectionError(
            f"{file} is not UnsupFlownet's hyperParams.json: it has none of its keys ({some([*_OUR_KEYS])}). "
            "Other systems' settings cannot be imported: start from their recipe with `vection use`."
        )
    decay = settings.get("weightDecay", 0)
    if type(decay) not in (int, float) or decay < 0:  # It is doubled before the other values are checked.
        raise VectionError(f"{file}: weightDecay must be a number, 0 or more, not {json.dumps(decay)}")
    return settings


def _remove_untranslatable(theirs: dict[str, Any]) -> dict[str, str]:
    """Remove the UnsupFlownet settings that vection cannot express, and return the reason for each by key."""
    reasons = {key: "the authors' trainer does not use it" for key in theirs if key not in _OUR_KEYS}
    if "snapFreq" in reasons:
        reasons["snapFreq"] = "the authors' trainer uses snapshotFreq instead"
    if str(theirs.get("dataset", "sintel")) not in _DATASETS:
        reasons["dataset"] = f"it is none of {', '.join(_DATASETS)}. Set data.path and augment.crop yourself."
    if {"borderThicknessH", "borderThicknessW"} <= theirs.keys():
        border = theirs["borderThicknessH"]
        if theirs["borderThicknessW"] != border:
            reasons["borderThicknessW"] = f"both axes share one border, which is now {json.dumps(border)}"
    for key in reasons:
        del theirs[key]
    return reasons


def _translate(theirs: dict[str, Any]) -> dict[str, Any]:
    """Translate UnsupFlownet's settings into the equivalent dotted keys and values of params.yaml."""
    ours = {_OUR_KEYS[key]: value for key, value in theirs.items()}
    if "dataset" in theirs:
        ours |= _DATASETS[theirs["dataset"]]
    if "smoothParams.weight" in theirs:
        # Their code adds the two smoothness terms first, and then applies this one weight.
        ours["loss.unsupervised.asymmetric.weight"] = theirs["smoothParams.weight"]
    if "weightDecay" in theirs:
        # They build the network once for each direction, and so count every kernel twice.
        ours[_OUR_KEYS["weightDecay"]] = 2 * theirs["weightDecay"]
    return dict(sorted(ours.items()))


def _check_values(file: Path, changes: dict[str, Any]) -> None:
    """Validate settings imported from UnsupFlownet, naming any bad key as UnsupFlownet's own file does."""
    # These modules start TensorFlow, which a file that is not UnsupFlownet's should not wait for.
    from vection.models.flow.flownets import FlowNetSOptions
    from vection.models.flow.losses.unsupervised import UnsupervisedOptions

    recipe = load_recipe(BASE_RECIPE, None).changed(changes)
    try:
        params = Recipe([file], recipe.values).params
        validate(FlowNetSOptions, params.model.options, file, ("model", "flownets"))
        validate(UnsupervisedOptions, params.loss.options, file, ("loss", "unsupervised"))
    except VectionError as error:
        message = str(error)
        for theirs, ours in _OUR_KEYS.items():
            message = message.replace(f": {ours} ", f": {theirs} ")
        raise VectionError(message) from None
