"""The keys of params.yaml that all tasks share.

A task's own keys are in its `settings` module, and the options of a model or loss stand beside its code.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, cast

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
    model_validator,
)
from typing_extensions import Self

from vection import tasks
from vection.params.section import TRAINING_ONLY, Section, Share, Side, Size

if TYPE_CHECKING:
    Task = str
else:
    Task = Literal[tasks.TASKS]
S = TypeVar("S", bound=Section)
ExportFormat = Literal["savedmodel", "onnx", "litert", "onnx-fixed", "litert-float16", "litert-int8"]


def _with_task_settings(section: type[S]) -> type[S]:
    """Add the keys of the class of the same name in each task's `settings`.

    Every task's keys are valid in every file, so that `-S task=...` leaves no unknown key behind.
    """
    found = (getattr(tasks.part(task, "settings"), section.__name__, None) for task in reversed(tasks.TASKS))
    bases = (*filter(None, found), section)
    return cast(type[S], create_model(section.__name__, __base__=bases, __module__=__name__))


@_with_task_settings
class Synthetic(Section):
    scenes: int = Field(20_000, ge=1, le=5_000_000, description="Scenes to train on")
    size: Size = Field((96, 128), description="Height and width of a scene")
    max_speed: PositiveFloat = Field(24, description="The fastest scenes move about this many pixels")
    seed: int = Field(0, ge=0, lt=2**20, description="Another seed gives other training scenes")


class Source(Section):
    format: str = "auto"
    subdir: str
    weight: PositiveFloat = 1


class Labelling(Section):
    pairs: PositiveInt = Field(
        200,
        description="The most training samples of a source to label, evenly spread; the rest are not used",
    )
    leaps: Share = Field(0, description="Share of them that skip a frame, for faster motion")
    max_side: Side | None = Field(None, description="The teacher works at this longest side, or less")


@_with_task_settings
class DataParams(Section):
    model_config = ConfigDict(extra="allow")  # For the options of a reader of the user's own.
    format: str = Field(
        "synthetic", description="`synthetic`, `auto`, the name of a layout, or `module:Name`"
    )
    path: Path = Field(Path("data/raw"), description="The folder or file that holds everything the run reads")
    validation_share: float = Field(
        0.1, ge=0, lt=1, description="Share to hold out, where there is no official split"
    )
    mix: list[Source] = Field(
        [], description="`{format, subdir, weight}` for each dataset below `path`; replaces `format`"
    )
    synthetic_share: float = Field(
        0, ge=0, lt=1, description="Share of each batch to fill with generated samples"
    )
    remix_share: Annotated[float, TRAINING_ONLY] = Field(
        0, ge=0, lt=1, description="Flow: share to fill with generated scenes cut from your training frames"
    )
    synthetic: Synthetic = Synthetic()
    teacher: str | None = Field(
        None, description="The model that labels samples without truth: `pretrained`, or a name in `models/`"
    )
    labelling: Labelling = Labelling()

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.synthetic_share + self.remix_share >= 1:
            raise ValueError("must have a syntheticShare and a remixShare that add up to less than 1")
        return self

    @property
    def generated(self) -> bool:
        """Whether nothing but generated samples is used."""
        return self.format == "synthetic" and not self.mix


@_with_task_settings
class Augment(Section):
    crop: Size = Field((96, 128), description="Height and width of a training example")
    pad: Size | None = Field(None, description="Crop as if samples were first padded to this size")
    flip: tuple[Share, Share] = Field((0, 0), description="Chance of mirroring left-right, and top-bottom")
    zoom: tuple[PositiveFloat, PositiveFloat] = Field((1, 1), description="Least and greatest magnification")
    fit: bool = Field(False, description="Stop zooming out where the crop would leave the sample")
    rotate: float = Field(0, ge=0, le=180, description="Greatest rotation, in degrees")
    relative: float = Field(
        0, ge=0, le=0.2, description="Greatest extra shift, turn and zoom of the second frame, as a share"
    )
    brightness: Share = Field(0, description="Spread of the added brightness, as a share of white")
    contrast: Share = Field(0, description="Greatest change of contrast, as a logarithm")
    gamma: Share = Field(0, description="Greatest change of gamma, as a logarithm")
    colour: Share = Field(0, description="Greatest change of each channel's gain, as a logarithm")
    noise: Share = Field(0, description="Greatest spread of the pixel noise, as a share of white")
    blur: Share = Field(0, description="Chance of a Gaussian blur, with a sigma of up to 1.5 pixels")
    cutout: Share = Field(
        0, description="Chance of blacking out up to a tenth of the pixels, and again of blocks"
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.zoom[0] > self.zoom[1]:
            raise ValueError("must give zoom as [least, greatest]")
        return self


class Choice(Section):
    """A `name`, beside the options of any number of variants, each under its own name."""

    model_config = ConfigDict(extra="allow")
    name: str


class Optimizer(Section):
    name: Literal["adamw", "adam", "muon", "soap"] = Field(
        "adamw", description="`adamw`, `adam`, `muon` or `soap`"
    )
    weight_decay: NonNegativeFloat = Field(0.01, description="Decoupled weight decay; `adam` has none")
    clip: PositiveFloat | None = Field(None, description="Greatest norm of the whole gradient")
    only: list[str] = Field(
        [], description="Train just these layers of the model, such as `[refiner]`; by default, all"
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
    floor: Share = Field(0.01, description="The last rate, as a share of `baseLR`")


class Step(Section):
    at: list[PositiveInt] = Field([], description="The rate changes after each of these steps")
    factor: PositiveFloat = Field(0.5, description="What it is multiplied by")


class Schedule(Section):
    name: Literal["cosine", "step", "constant"] = Field(
        "cosine", description="`cosine`, `step` or `constant`"
    )
    cosine: Cosine = Cosine()
    step: Step = Step()


class Runtime(Section):
    devices: str = Field("auto", description="`auto`, `cpu`, `gpu`, `gpu:N`, `gpus`, `cpus:N` or `cluster`")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto",
        description="`float32`, `bfloat16`, `float16`, or `auto` for the fastest that the hardware has",
    )
    keep_snapshots: PositiveInt | Literal["all"] = Field(
        3, description="Latest snapshots to keep, beside the first and the best; or `all`"
    )
    final_step: Literal["last", "best"] = Field(
        "last", description="The step to score and export: the `last`, or the `best` at validation"
    )
    validation_samples: PositiveInt = Field(
        64, description="Samples scored at each validation while training"
    )


@_with_task_settings
class Evaluate(Section):
    format: str = Field("auto", description="As `data.format`")
    path: Path = Field(
        Path("data/raw"), description="The dataset to score; while empty, the run's own is scored"
    )
    split: Literal["auto", "all", "validation"] = Field(
        "auto", description="`auto` leaves out what was trained on; or `all`, or `validation`"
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
    task: Task = Field(description=", ".join(f"`{task}`" for task in tasks.TASKS))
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
    snap_freq: PositiveInt = Field(1000, description="Steps between snapshots")
    data: DataParams = DataParams()
    augment: Augment = Augment()
    model: Choice
    loss: Choice
    optimizer: Optimizer = Optimizer()
    schedule: Schedule = Schedule()
    runtime: Runtime = Runtime()
    evaluate: Evaluate = Evaluate()
    export: Export = Export()
