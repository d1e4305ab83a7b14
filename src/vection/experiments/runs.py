"""A finished run, wherever its results are: in the workspace, a commit, `models/` or an export."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from vection.checkpoints.archive import Checkpoint, checkpoint_path, read_checkpoint
from vection.core import paths
from vection.core.console import VectionError, some, warn
from vection.data.listings import USER_PREFIX
from vection.experiments.history import Fetch, Stages, hashes, in_workspace
from vection.formats.files import read_json
from vection.params.flat import flatten
from vection.params.loading import to_params
from vection.params.schema import Params
from vection.params.yaml_file import read_yaml

FIGURES = "figures.json"
SAMPLES = "samples.csv"
TRAINING = "train.json"
CARD = "card.json"
ONNX = "model.onnx"
RESULTS = {
    FIGURES: paths.EVALUATION,
    SAMPLES: paths.EVALUATION,
    TRAINING: paths.METRICS,
    CARD: paths.EXPORT,
    ONNX: paths.EXPORT,
}
"""The files that describe a run's model, and where the pipeline writes each. `vection keep` copies them."""
_WITHOUT_EFFECT = (
    "printFreq",
    "valFreq",
    "visFreq",
    "snapFreq",
    "formatVersion",
    "evaluate",
    "export",
    "runtime",
)
"""The top-level keys of params.yaml that do not affect which model a run ends with."""
_WITH_EFFECT = ("runtime.precision", "runtime.finalStep")
"""The keys within those that affect it all the same."""


@dataclass(eq=False)
class Run:
    """The base class of a trained model that can be compared, with its settings and its scores.

    Its files are read only when they are needed.
    """

    name: str

    def result(self, name: str) -> Path | None:
        """Return the path of one of the run's result files, such as its scores or its model card.

        `name` is a key of `RESULTS`. The result is None if the file is absent or describes an earlier model.
        """
        raise NotImplementedError

    def checkpoint_file(self) -> Path | None:
        """Fetch the checkpoint that holds the run's model, if there is one."""
        raise NotImplementedError

    @property
    def params(self) -> Params | None:
        """The settings that the run was made with; None for a model from elsewhere."""
        raise NotImplementedError

    @property
    def inputs(self) -> dict[str, Any]:
        """What the model was made from besides its settings, such as its `code` and its `data`.

        The values serve only to tell whether two runs differ.
        """
        raise NotImplementedError

    @property
    def task(self) -> str | None:
        """The task that the model was trained for, if that is known."""
        return self.params.task if self.params else None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that affect the trained weights, other than `seed`, by their dotted keys."""
        return _decisive(self.params) if self.params else {}

    @property
    def seed(self) -> int | None:
        """The run's `seed`, if that is known."""
        return self.params.seed if self.params else None

    def differs_only_in_seed(self, other: "Run") -> bool:
        """Tell whether two runs had the same settings, code and data, whatever their seeds."""
        return bool(self.params) and (self.settings, self.inputs) == (other.settings, other.inputs)

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        """The model's checkpoint, if there is one."""
        file = self.checkpoint_file()
        return read_checkpoint(file) if file else None

    def json(self, name: str) -> dict[str, Any]:
        """Read one of the run's JSON result files by name. A missing file gives an empty dictionary."""
        file = self.result(name)
        return read_json(file) if file else {}

    @cached_property
    def scores(self) -> pd.DataFrame | None:
        """The run's `samples.csv`; None if it was not evaluated."""
        file = self.result(SAMPLES)
        return read_samples(file) if file else None

    @property
    def model_step(self) -> int | None:
        """The step whose weights became the run's model; None if that was not recorded."""
        training = self.json(TRAINING)
        return training.get("modelStep", training.get("steps"))

    @property
    def cost(self) -> tuple[int | None, bool]:
        """The total seconds of the train, evaluate and export stages, and whether all three are known."""
        training = self.json(TRAINING)
        stages = [training.get("totalSeconds"), self.json(FIGURES).get("seconds")]
        stages.append(self.json(CARD).get("exportSeconds"))
        if stages[0] is None:
            return training.get("seconds"), False
        return sum(filter(None, stages)), None not in stages


@dataclass(eq=False)
class PipelineRun(Run):
    """A training run made by the DVC pipeline, read from the workspace, a commit or an experiment.

    Attributes:
        fetch: reads its outputs.
        fetch_source: reads its files that git holds, such as params.yaml.
        stages: from its `dvc.lock`.
        baseline: the commit whose experiments may be further seeds of this run.
    """

    fetch: Fetch
    fetch_source: Fetch
    stages: Stages
    baseline: str | None

    def result(self, name: str) -> Path | None:
        """Fetch one of the run's result files by name; None if it is absent or of an earlier model."""
        stage = {paths.EVALUATION: "evaluate", paths.EXPORT: "export"}.get(RESULTS[name])
        trained = hashes(self.stages.get("train", {}), "outs").get(paths.MODEL.as_posix())
        used = hashes(self.stages.get(stage or "", {}), "deps").get(paths.MODEL.as_posix(), trained)
        return self.fetch(RESULTS[name] / name) if used == trained else None

    def checkpoint_file(self, step: int | None = None) -> Path | None:
        """Fetch the checkpoint of `step`, or by default that of the run's model."""
        step = self.model_step if step is None else step
        return None if step is None else self.fetch(checkpoint_path(paths.CHECKPOINTS, step))

    @cached_property
    def written_params(self) -> dict[str, Any]:
        """The content of the run's params.yaml."""
        file = self.fetch_source(paths.PARAMS)
        if not file:
            raise VectionError(f"{self.name} has no {paths.PARAMS}. Is this the project's top folder?")
        values = read_yaml(file)
        return values if isinstance(values, dict) else {}

    @cached_property
    def params(self) -> Params:
        """The settings that `dvc.lock` records. params.yaml may have been edited since the run."""
        recorded: dict[str, Any] = {}
        for stage in ("evaluate", "prepare", "train"):
            recorded |= self.stages.get(stage, {}).get("params", {}).get(paths.PARAMS.as_posix(), {})
        label = Path(f"{self.name}:{paths.PARAMS}")
        # Reading params migrates them in place, so each reading gets a copy.
        return to_params(deepcopy(self.written_params | recorded), label)

    @cached_property
    def written_settings(self) -> dict[str, Any]:
        """The settings that affect the trained weights, read from params.yaml and not from `dvc.lock`."""
        return _decisive(to_params(deepcopy(self.written_params), Path(f"{self.name}:{paths.PARAMS}")))

    def warn_if_edited(self) -> None:
        """Warn if params.yaml has other settings than those that the results were made with."""
        if keys := [key for key, value in self.settings.items() if self.written_settings.get(key) != value]:
            warn(f"{self.name} has not been run since {some(keys)} changed, so its results are outdated")

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The hashes of the train stage's code and data, and of any kept model that it started from."""
        code = hashes(self.stages.get("train", {}), "deps")
        data = code.pop(paths.PREPARED.as_posix(), None)
        code.pop(paths.MODELS.as_posix(), None)  # Keeping any other model changes this folder.
        start = (self.params.resume_from or self.params.init_from or "").removeprefix("models/")
        record = self.fetch_source(paths.MODELS / f"{start}.dvc") if start else None
        return {"code": code, "data": data, "starting weights": record.read_text("utf-8") if record else None}

    def prepared_scenes(self) -> dict[str, str]:
        """Map each sample's id to the name of its scene, by reading the run's prepared data.

        This serves older evaluations, which did not record the scenes.
        """
        splits = (self.fetch(paths.PREPARED / f"{split}.csv") for split in ("train", "validation"))
        tables = [read_samples(file).reindex(columns=["id", "source", "scene"]) for file in splits if file]
        return {
            name: f"{source}/{name if pd.isna(scene) else scene}"
            for table in tables
            for name, source, scene in table.to_numpy()
        }


@dataclass(eq=False)
class StoredModel(Run):
    """A model stored in its own folder: one saved by `vection keep`, an export, or the pretrained one."""

    folder: Path

    def result(self, name: str) -> Path | None:
        """Return the path of the result file `name` in the model's folder; None if it is absent."""
        return in_workspace(self.folder / name)

    def checkpoint_file(self) -> Path | None:
        """Find the checkpoint in the model's folder. An export has none."""
        return in_workspace(self.folder / paths.KEPT_CHECKPOINT)

    @cached_property
    def params(self) -> Params | None:
        """The settings that the model was trained with, from its checkpoint or else its model card."""
        values = self.checkpoint.params if self.checkpoint else self.json(CARD).get("params")
        return to_params(values, self.folder) if values else None

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The git commit and training step that this stored model came from, to tell models apart.

        If the code was not committed, the model's folder stands in for them, so that it equals no other
        model's.
        """
        made = self.checkpoint.history.provenance if self.checkpoint else self.json(CARD)
        unchanged = made.get("uncommitted") in ([], [paths.PARAMS.as_posix()])
        step = self.checkpoint.step if self.checkpoint else None
        return {"origin": (made["commit"], step) if unchanged else self.folder}


@dataclass(eq=False)
class Pretrained(Run):
    """The pretrained weights that `vection predict` uses, which serve flow and scene flow."""

    def result(self, name: str) -> Path | None:
        """Return None, since the pretrained weights have no scores on the user's samples."""
        return None

    def checkpoint_file(self) -> Path | None:
        """Return None, since the pretrained model is run from its export and needs no checkpoint.

        They were trained on no real frames, so no checkpoint is needed to leave out samples that they saw.
        """
        return None

    @property
    def params(self) -> None:
        """Always None, since the pretrained model was not trained with this project's settings."""
        return None

    @property
    def inputs(self) -> dict[str, Any]:
        """An empty dictionary, since the pretrained model was not made from this project's code or data."""
        return {}


def _decisive(params: Params) -> dict[str, Any]:
    """Pick the settings that affect the trained weights, other than `seed`, by their dotted keys."""
    return {
        key: value
        for key, value in flatten(params.model_dump(mode="json")).items()
        if key in _WITH_EFFECT or key.partition(".")[0] not in (*_WITHOUT_EFFECT, "seed")
    }


def read_samples(file: Path) -> pd.DataFrame:
    """Read a table of samples, with its names as text even where they look like numbers."""
    text = [name for name in pd.read_csv(file, nrows=0) if str(name).startswith(USER_PREFIX)]
    kinds = dict.fromkeys(["id", "scene", "source", "content", *text], str)
    return pd.read_csv(file, dtype=kinds, keep_default_na=False, na_values=[""], encoding_errors="replace")
