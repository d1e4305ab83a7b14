"""The keys of params.yaml. The options of each model and loss are defined beside its code."""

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

ExportFormat = Literal[
    "savedmodel", "onnx", "litert", "onnx-fixed", "onnx-int8", "litert-float16", "litert-int8"
]


class Choice(Section):
    """The `model` or `loss` section: a `name`, and the options of any variants under their own names."""

    model_config = ConfigDict(extra="allow")
    name: str

    @property
    def options(self) -> dict[str, Any]:
        """The options of the model or loss that this section's `name` selects.

        A model's options are complete only after `models.building.settled`.
        """
        return (self.model_extra or {}).get(self.name) or {}


class Optimizer(Section):
    """The `optimizer` section: how gradients update the weights."""

    name: Literal["adamw", "adam", "muon", "soap"] = Field(
        "adamw", description="`adamw`, `adam`, `muon` or `soap`"
    )
    weight_decay: NonNegativeFloat = Field(0.01, description="Decoupled weight decay; `adam` has none")
    clip: PositiveFloat | None = Field(None, description="Clip the whole gradient to this norm")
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
        description="Fraction of the starting weights to mix in at the end, to limit forgetting",
    )


class Cosine(Section):
    """The options of the cosine learning-rate schedule."""

    warmup: float = Field(
        0.05, ge=0, lt=1, description="Fraction of the run in which the rate rises to `baseLR`"
    )
    floor: UnitInterval = Field(0.01, description="The last rate, as a fraction of `baseLR`")


class Linear(Section):
    """The options of the linear one-cycle learning-rate schedule."""

    warmup: float = Field(
        0.05, ge=0, lt=1, description="Fraction of the cycle in which the rate rises from a 25th of `baseLR`"
    )
    overrun: NonNegativeInt = Field(
        0, description="The rate would reach zero this many steps after the run ends"
    )


class Step(Section):
    """The options of the stepwise learning-rate schedule."""

    at: list[PositiveInt] = Field([], description="The rate changes after each of these steps")
    factor: PositiveFloat = Field(0.5, description="The rate is multiplied by this at each change")


class Schedule(Section):
    """The `schedule` section: how the learning rate changes during a run."""

    name: Literal["cosine", "linear", "step", "constant"] = Field(
        "cosine", description="`cosine`, `linear`, `step` or `constant`"
    )
    cosine: Cosine = Cosine()
    linear: Linear = Linear()
    step: Step = Step()


class Runtime(Section):
    """The `runtime` section: the devices, precision and workers of a run, and what it keeps."""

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
    """A paper's published figures, to show beside a run's own."""

    name: str = Field(description="The paper that the figures come from")
    format: str = Field(
        description="The dataset that they were measured on; `auto` scores it if it is below `path`"
    )
    samples: PositiveInt = Field(description="How many samples they were measured on")
    figures: dict[str, float | dict[str, float]] = Field(
        {}, description="The figures, under the same names as the run's own"
    )


class Evaluate(Section):
    """The `evaluate` section: which samples the trained model is scored on."""

    format: str = Field("auto", description="The test set's format, as in `data.format`")
    path: Path = Field(
        Path("data/raw"), description="The test set; if it is empty, the run's own dataset is scored"
    )
    split: Literal["auto", "all", "validation"] = Field(
        "auto", description="`auto` leaves out what was trained on; or `all`, or `validation`"
    )
    paper: Paper | None = Field(None, description="A paper's figures, to show beside the run's")
    routes: Annotated[int, DRIVING_ONLY] = Field(
        50, ge=1, le=10_000, description="Unseen routes to drive in the simulator"
    )


class Export(Section):
    """The `export` section: which files the trained model is converted to."""

    formats: list[ExportFormat] = Field(
        ["savedmodel", "onnx", "litert"],
        description="Any of `savedmodel`, `onnx`, `litert`, `onnx-fixed`, `onnx-int8`, `litert-float16`, "
        "`litert-int8`",
    )
    size: Size | Literal["auto"] = Field(
        (240, 320),
        description="Height and width of the fixed-size formats; `auto` takes the training frames'",
    )
    max_loss: NonNegativeFloat = Field(
        0.05, description="Fraction by which reduced precision may raise the error"
    )


class Params(Section):
    """The whole of params.yaml."""

    task: Literal["flow", "sceneflow", "driving"] = Field(description="`flow`, `sceneflow` or `driving`")
    base_lr: PositiveFloat = Field(
        alias="baseLR", description="The learning rate, which the schedule multiplies"
    )
    batch_size: int = Field(ge=1, le=65_536, description="Examples per step, over all devices")
    iterations: NonNegativeInt = Field(description="Steps to train; 0 scores and exports `initFrom` as it is")
    seed: int = Field(
        0, ge=0, lt=2**31, description="Decides the initial weights, the data order and the augmentation"
    )
    init_from: str | None = Field(
        None, description="Start from these weights: `pretrained`, or a name in `models/`"
    )
    resume_from: str | None = Field(
        None, description="Continue training this model in `models/`, with its optimiser and step"
    )
    print_freq: PositiveInt = Field(
        100, description="Steps between progress lines and points of the loss curve"
    )
    val_freq: PositiveInt = Field(1000, description="Steps between validations")
    vis_freq: PositiveInt = Field(1000, description="Steps between pictures in TensorBoard")
    snap_freq: PositiveInt = Field(1000, description="Steps between checkpoints")
    format_version: Literal[2] = Field(
        2, description="The version of this file's format; 1 if the key is absent"
    )
    data: DataParams = DataParams()
    augment: Augment = Augment()
    model: Choice
    loss: Choice
    optimizer: Optimizer = Optimizer()
    schedule: Schedule = Schedule()
    runtime: Runtime = Runtime()
    evaluate: Evaluate = Evaluate()
    export: Export = Export()
