"""The keys of params.yaml. The options of a model or a loss stand beside its code."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from vection.params.data import Augment, DataParams
from vection.params.section import DRIVING_ONLY, Section, Size, UnitInterval

ExportFormat = Literal["savedmodel", "onnx", "litert", "onnx-fixed", "litert-float16", "litert-int8"]


class Choice(Section):
    """A `name`, beside the options of any number of variants, each under its own name."""

    model_config = ConfigDict(extra="allow")
    name: str

    @property
    def options(self) -> dict[str, Any]:
        """Those under `name` itself, where `models.building.settled` writes all of a model's."""
        return (self.model_extra or {}).get(self.name) or {}


class Optimizer(Section):
    name: Literal["adamw", "adam", "muon", "soap"] = Field(
        "adamw", description="`adamw`, `adam`, `muon` or `soap`"
    )
    weight_decay: NonNegativeFloat = Field(0.01, description="Decoupled weight decay; `adam` has none")
    clip: PositiveFloat | None = Field(None, description="Greatest norm of the whole gradient")
    only: list[str] = Field(
        [], description="Train just these layers of the model, such as `[refiner]`; by default, all"
    )
    average: UnitInterval = Field(
        0, description="End with the mean of the weights over this last fraction of the run"
    )
    blend: float = Field(
        0,
        ge=0,
        lt=1,
        description="Share of the starting weights to average in at the end, against forgetting",
    )


class Cosine(Section):
    warmup: float = Field(
        0.05, ge=0, lt=1, description="Share of the run in which the rate rises to `baseLR`"
    )
    floor: UnitInterval = Field(0.01, description="The last rate, as a share of `baseLR`")


class Linear(Section):
    warmup: float = Field(
        0.05, ge=0, lt=1, description="Share of the cycle in which the rate rises from a 25th of `baseLR`"
    )
    overrun: NonNegativeInt = Field(0, description="Steps by which the fall to zero outlasts the run")


class Step(Section):
    at: list[PositiveInt] = Field([], description="The rate changes after each of these steps")
    factor: PositiveFloat = Field(0.5, description="What it is multiplied by")


class Schedule(Section):
    name: Literal["cosine", "linear", "step", "constant"] = Field(
        "cosine", description="`cosine`, `linear`, `step` or `constant`"
    )
    cosine: Cosine = Cosine()
    linear: Linear = Linear()
    step: Step = Step()


class Runtime(Section):
    devices: str = Field("auto", description="`auto`, `cpu`, `gpu`, `gpu:N`, `gpus`, `cpus:N` or `cluster`")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto",
        description="`float32`, `bfloat16`, `float16`, or `auto` for the fastest that the hardware has",
    )
    xla: bool | Literal["auto"] = Field(
        "auto", description="Compile the whole step as one program; `auto` does on a GPU"
    )
    workers: Annotated[int, Field(ge=0, le=256)] | Literal["auto"] = Field(
        "auto", description="Processes that make examples; `auto` takes one for each core"
    )
    keep_snapshots: PositiveInt | Literal["all"] = Field(
        3, description="Latest checkpoints to keep, beside the first and the best; or `all`"
    )
    final_step: Literal["auto", "last", "best"] = Field(
        "auto",
        description="The step to export: `last`; `best` at validation; `auto`, the last unless clearly worse",
    )
    validation_samples: PositiveInt = Field(
        64, description="Samples scored at each validation while training"
    )


class Paper(Section):
    name: str = Field(description="Whose figures these are")
    format: str = Field(description="The dataset that they are of; `auto` scores it, if it is below `path`")
    samples: PositiveInt = Field(description="How many of its samples they are of")
    figures: dict[str, float | dict[str, float]] = Field({}, description="Named as the run's own are")


class Evaluate(Section):
    format: str = Field("auto", description="As `data.format`")
    path: Path = Field(
        Path("data/raw"), description="The dataset to score; while empty, the run's own is scored"
    )
    split: Literal["auto", "all", "validation"] = Field(
        "auto", description="`auto` leaves out what was trained on; or `all`, or `validation`"
    )
    paper: Paper | None = Field(None, description="A paper's figures, to show beside the run's")
    routes: Annotated[int, DRIVING_ONLY] = Field(
        50, ge=1, le=10_000, description="Unseen routes to drive in the simulator"
    )


class Export(Section):
    formats: list[ExportFormat] = Field(
        ["savedmodel", "onnx", "litert"],
        description="Any of `savedmodel`, `onnx`, `litert`, `onnx-fixed`, `litert-float16`, `litert-int8`",
    )
    size: Size | Literal["auto"] = Field(
        (240, 320),
        description="Height and width of the fixed-size formats; `auto` takes the training frames'",
    )
    max_loss: NonNegativeFloat = Field(
        0.05, description="Share by which reduced precision may raise the error"
    )


class Params(Section):
    task: Literal["flow", "sceneflow", "driving"] = Field(description="`flow`, `sceneflow` or `driving`")
    base_lr: PositiveFloat = Field(alias="baseLR", description="The learning rate that the schedule scales")
    batch_size: int = Field(ge=1, le=65_536, description="Examples per step, over all devices")
    iterations: NonNegativeInt = Field(description="Steps to train; 0 scores and exports `initFrom` as it is")
    seed: int = Field(
        0, ge=0, lt=2**31, description="Decides the first weights, the data order and the augmentation"
    )
    init_from: str | None = Field(
        None, description="Start from these weights: `pretrained`, or a name in `models/`"
    )
    resume_from: str | None = Field(
        None, description="Continue this name in `models/`, with its optimiser and step"
    )
    print_freq: PositiveInt = Field(
        100, description="Steps between progress lines and points of the loss curve"
    )
    val_freq: PositiveInt = Field(1000, description="Steps between validations")
    vis_freq: PositiveInt = Field(1000, description="Steps between pictures in TensorBoard")
    snap_freq: PositiveInt = Field(1000, description="Steps between checkpoints")
    format_version: Literal[2] = Field(2, description="Of this file. Without it, the file is of format 1")
    data: DataParams = DataParams()
    augment: Augment = Augment()
    model: Choice
    loss: Choice
    optimizer: Optimizer = Optimizer()
    schedule: Schedule = Schedule()
    runtime: Runtime = Runtime()
    evaluate: Evaluate = Evaluate()
    export: Export = Export()
