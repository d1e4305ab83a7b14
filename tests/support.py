"""Small inputs, and the stages without DVC."""

import json
from copy import deepcopy
from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from vection import pipeline
from vection.checkpoints.archive import checkpoints_in, read_checkpoint
from vection.core.console import VectionError
from vection.data.preparing import prepare
from vection.formats.flow import write_flow
from vection.formats.images import write_image
from vection.formats.video import write_video
from vection.params.data import DataParams
from vection.params.recipes import load_recipe
from vection.params.schema import Params
from vection.params.section import Section

ROOT = Path(__file__).resolve().parents[1]
TINY = {
    "iterations": 4,
    "batchSize": 2,
    "data.synthetic": {"scenes": 8, "size": [32, 32], "maxSpeed": 4},
    "augment.crop": [32, 32],
    "model": {"name": "flownets", "flownets": {"encoder": [4, 4], "decoder": [4]}},
    "optimizer.name": "adamw",
    "export": {"formats": ["onnx"], "size": [32, 48]},
}
"""Changes to the default recipe that make a run take seconds."""


def refused(pattern):
    return pytest.raises(VectionError, match=pattern)


@cache
def _complete(recipe):
    release, _, name = recipe.rpartition("/")
    project = ROOT / "tests/stored" / release / "project" if release else None
    return yaml.load(load_recipe(name, project).complete(), yaml.CSafeLoader)


def settings(recipe="compact", changes=None):
    """A recipe, with changes by dotted key. `RELEASE/NAME` is one of a stored project."""
    values = deepcopy(_complete(recipe))
    for key, value in json.loads(json.dumps(changes or {}, default=str)).items():
        *sections, name = key.split(".")
        target = values
        for section in sections:
            target = target.setdefault(section, {})
        target[name] = value
    return values


def params(recipe="compact", changes=None):
    return Params.model_validate(settings(recipe, changes))


def configure(recipe="compact", changes=None):
    """Sections leave out their defaults, which would be a fifth of a tiny run's time to parse."""
    values = settings(recipe, changes)
    for name, field in Params.model_fields.items():
        if isinstance(field.default, Section):
            usual = field.default.model_dump(mode="json").items()
            values[name] = {
                key: x for key, x in values[name].items() if key == "path" or (key, x) not in usual
            }
    Path("params.yaml").write_text(yaml.dump(values, Dumper=yaml.CSafeDumper, sort_keys=False))
    Path("data/raw").mkdir(parents=True, exist_ok=True)


def stages(*names):
    """Run the stages in this process."""
    for name in names:
        getattr(pipeline, name)()


def metrics(stage):
    return json.loads(Path(f"metrics/{stage}.json").read_text())


def all_figures():
    return json.loads(Path("outputs/evaluation/figures.json").read_text())


def last_checkpoint():
    saved = checkpoints_in(Path("outputs/checkpoints"))
    return read_checkpoint(saved[max(saved)])


def flat(checkpoint):
    """All of a checkpoint's weights, in one vector."""
    return np.concatenate(list(checkpoint.weights.values()), axis=None)


def identical(first, second):
    """Whether two checkpoints agree bit for bit."""
    pairs = zip([flat(first), *first.state], [flat(second), *second.state], strict=True)
    return first.step == second.step and all(a.tobytes() == b.tobytes() for a, b in pairs)


def prepared(task, path, **data):
    return prepare(task, DataParams.model_validate({"format": "auto", "path": path} | data), Path("prepared"))


def picture(height=48, width=64, right=0, down=0, seed=0):
    """A smooth random texture, moved by whole pixels."""
    noise = np.random.default_rng(seed).random((height // 3 + 1, width // 3 + 1, 3))
    image = (255 * cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 1)).astype(
        np.uint8
    )
    return np.roll(image, (down, right), (0, 1))


def frames(folder, count, name="{}.png", **look):
    """A sequence that moves 2 px right per frame."""
    paths = [Path(folder, name.format(index)) for index in range(count)]
    for index, path in enumerate(paths):
        write_image(path, picture(right=2 * index, **look))
    return paths


def clip(path, count, rate=25, **look):
    write_video(Path(path), (picture(right=2 * index, **look) for index in range(count)), Fraction(rate))
    return Path(path)


def uniform(right, down, height=48, width=64):
    return np.full((height, width, 2), (right, down), np.float32)


def labelled_pairs(folder, count):
    """A folder with `pairs.csv`, and a scene of its own for each pair."""
    lines = ["frame1,frame2,flow"]
    for index in range(count):
        frames(Path(folder, f"s{index}"), 2, seed=index)
        write_flow(Path(folder, f"s{index}/flow.flo"), uniform(2, 0))
        lines.append(f"s{index}/0.png,s{index}/1.png,s{index}/flow.flo")
    Path(folder, "pairs.csv").write_text("\n".join(lines) + "\n")
    return Path(folder)
