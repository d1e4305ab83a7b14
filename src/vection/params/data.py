"""The `data` and `augment` sections of params.yaml.

Every task's keys are valid in every file, so that `-S task=...` leaves no unknown key behind.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

from vection.params.section import (
    DRIVING_ONLY,
    FLOW_ONLY,
    SCENEFLOW_ONLY,
    TRAINING_ONLY,
    Section,
    Side,
    Size,
    UnitInterval,
)

Command = Literal["follow", "left", "right", "straight"]
Style = Literal["plain", "rich", "full", "detailed", "fixed", "traffic"]


class Footage(Section):
    """The `data.footage` section: how videos and folders of frames become pairs."""

    step: PositiveInt = Field(1, description="Pair each frame with the one this many frames later")
    max_side: Side | None = Field(None, description="Shrink frames whose longer side exceeds this")
    min_change: NonNegativeFloat = Field(
        0.05, description="Drop pairs in which less than this percentage of the pixels changes"
    )
    pairing: Literal["auto", "sequence", "camera", "pairs"] = Field(
        "auto", description="How a folder's frames are paired, where their names are ambiguous"
    )
    keep_gaps: bool = Field(False, description="Pair across missing frames")
    keep_cuts: bool = Field(False, description="Keep pairs that span a cut between shots")
    mask: Annotated[
        str | list[tuple[UnitInterval, UnitInterval, UnitInterval, UnitInterval]] | None, TRAINING_ONLY
    ] = Field(
        None,
        description="What to ignore: [top, left, bottom, right] boxes as fractions of the frame, "
        "or the name of an image in `data.path` that is black there",
    )


class Things(Section):
    """The `data.things` section: which parts of FlyingThings3D are used."""

    passes: list[Literal["clean", "final"]] = Field(
        ["clean", "final"], min_length=1, description="The passes of FlyingThings3D to use"
    )
    backward: bool = Field(False, description="Also train on each of its pairs reversed, with `into_past`")


class DrivingLog(Section):
    """The `data.log` section: which records of a driving log are used."""

    side_offset: Annotated[UnitInterval | None, TRAINING_ONLY] = Field(
        None, description="Also train on the side cameras, correcting the steering by this much"
    )
    autopilot: bool = Field(
        False, description="Donkeycar: also use what the autopilot drove, with its controls as the labels"
    )


class Balance(Section):
    """The `augment.balance` section: how driving samples are drawn, so that rare ones are seen enough."""

    groups: list[list[Command]] = Field(
        [["follow", "straight"], ["left"], ["right"]],
        description="Groups of commands to draw equally often",
    )
    bins: list[float] = Field([-0.05, 0.05], description="Edges of the steering bins to draw equally often")


class Synthetic(Section):
    """The `data.synthetic` section: the scenes or routes that are generated."""

    scenes: int = Field(20_000, ge=1, le=5_000_000, description="Scenes to train on")
    size: Size = Field((96, 128), description="Height and width of a scene")
    max_speed: PositiveFloat = Field(24, description="The fastest scenes move about this many pixels")
    seed: int = Field(0, ge=0, lt=2**20, description="Another seed gives other training scenes")
    style: Annotated[Style | Annotated[list[Style], Field(min_length=1)], FLOW_ONLY] = Field(
        "plain",
        description="`plain`; `rich`, with what makes footage hard; `full`, for full-size frames; "
        "`detailed`, which adds small and thin things; or `fixed` and `traffic`, from a fixed camera. "
        "The styles of a list take turns",
    )
    max_disparity: Annotated[PositiveFloat, SCENEFLOW_ONLY] = Field(
        24, description="The nearest surfaces have about this disparity"
    )
    routes: Annotated[int, DRIVING_ONLY] = Field(120, ge=1, le=100_000, description="Routes to record")
    traffic: Annotated[bool, DRIVING_ONLY] = Field(
        False, description="Record, and drive, among other cars and traffic lights, in varied weather"
    )


class Source(Section):
    """One dataset of `data.mix`, with its weight in the mix."""

    format: str = "auto"
    subdir: str = ""
    weight: PositiveFloat = 1


class Labelling(Section):
    """The `data.labelling` section: how a teacher labels samples that have no truth."""

    pairs: PositiveInt = Field(
        200,
        description="The most training samples of a source to label, evenly spread; the rest are not used",
    )
    leaps: UnitInterval = Field(
        0, description="Fraction of the labelled pairs that skip a frame, for faster motion"
    )
    max_side: Side | None = Field(None, description="Shrink frames to this longest side for the teacher")


class DataParams(Section):
    """The `data` section: what a run is trained and validated on."""

    model_config = ConfigDict(extra="allow")  # For the options of a reader of the user's own.
    format: str = Field(
        "synthetic", description="`synthetic`, `auto`, the name of a dataset format, or `module:Name`"
    )
    path: Path = Field(Path("data/raw"), description="The folder or file that holds everything the run reads")
    prefer: Annotated[str | None, TRAINING_ONLY] = Field(
        None, description="Which public dataset `auto` takes, if there are several below `path`"
    )
    validation_share: float = Field(
        0.1, ge=0, lt=1, description="Fraction of the samples to hold out, where there is no official split"
    )
    mix: list[Source] = Field(
        [], description="`{format, subdir, weight}` for each dataset below `path`; replaces `format`"
    )
    synthetic_share: float = Field(
        0, ge=0, lt=1, description="Fraction of each batch to fill with synthetic samples"
    )
    remix_share: Annotated[float, TRAINING_ONLY, FLOW_ONLY] = Field(
        0, ge=0, lt=1, description="Fraction of each batch to fill with scenes cut from your training frames"
    )
    synthetic: Synthetic = Synthetic()
    teacher: str | None = Field(
        None, description="The model that labels samples without truth: `pretrained`, or a name in `models/`"
    )
    labelling: Labelling = Labelling()
    footage: Annotated[Footage, FLOW_ONLY] = Footage()
    things: Annotated[Things, FLOW_ONLY, TRAINING_ONLY] = Things()
    log: Annotated[DrivingLog, DRIVING_ONLY] = DrivingLog()

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        """Check that the synthetic and remixed fractions of a batch add up to less than 1."""
        if self.synthetic_share + self.remix_share >= 1:
            raise ValueError("must have a syntheticShare and a remixShare that add up to less than 1")
        return self

    @property
    def only_synthetic(self) -> bool:
        """Whether the run trains only on synthetic samples."""
        return self.format == "synthetic" and not self.mix


class OwnView(Section):
    """An entry of `augment.byFormat`: the zoom, stretch and flips for one dataset of a mix."""

    format: str
    zoom: tuple[PositiveFloat, PositiveFloat] | None = None
    stretch: UnitInterval | None = None
    flip: tuple[UnitInterval, UnitInterval] | None = None


class SmallStart(Section):
    """The `augment.smallStart` section: training on smaller frames for the first part of a run.

    Small frames teach matching cheaply. But a coarse pyramid level is all border there, so a network that
    never sees larger frames fails on them.
    """

    until: UnitInterval = Field(0, description="Fraction of the run that trains on smaller frames")
    scale: float = Field(
        0.5,
        ge=0.1,
        le=1,
        description="Size of those frames, as a fraction of `crop` and of the synthetic scenes' size",
    )


class Augment(Section):
    """The `augment` section: the random changes that turn a sample into a training example."""

    crop: Size = Field((96, 128), description="Height and width of a training example")
    small_start: SmallStart = SmallStart()
    echo: int = Field(
        1, ge=1, le=16, description="Examples made from each sample that is read or drawn, to save that time"
    )
    pad: Size | None = Field(None, description="Crop as if samples were first padded to this size")
    flip: tuple[UnitInterval, UnitInterval] = Field(
        (0, 0), description="Chance of mirroring left-right, and top-bottom"
    )
    zoom: tuple[PositiveFloat, PositiveFloat] = Field((1, 1), description="Least and greatest magnification")
    zoom_chance: UnitInterval = Field(1, description="Chance that a sample is zoomed at all")
    stretch: UnitInterval = Field(0, description="Greatest further zoom of each axis alone, as a logarithm")
    fit: bool = Field(False, description="Stop zooming out where the crop would leave the sample")
    rotate: float = Field(0, ge=0, le=180, description="Greatest rotation, in degrees")
    relative: float = Field(
        0,
        ge=0,
        le=0.2,
        description="Greatest extra shift, rotation and zoom of the second frame, as a fraction",
    )
    brightness: UnitInterval = Field(
        0, description="Standard deviation of the added brightness, as a fraction of white"
    )
    contrast: UnitInterval = Field(0, description="Greatest change of contrast, as a logarithm")
    gamma: UnitInterval = Field(0, description="Greatest change of gamma, as a logarithm")
    colour: UnitInterval = Field(0, description="Greatest change of each channel's gain, as a logarithm")
    noise: UnitInterval = Field(
        0, description="Greatest standard deviation of the pixel noise, as a fraction of white"
    )
    quick_noise: bool = Field(
        False, description="Draw different noise of the same strength, four times as fast"
    )
    blur: UnitInterval = Field(0, description="Chance of a Gaussian blur, with a sigma of up to 1.5 pixels")
    cutout: UnitInterval = Field(
        0, description="Chance of blacking out up to a tenth of the pixels, and again of blocks"
    )
    erase: Annotated[UnitInterval, FLOW_ONLY] = Field(
        0, description="Chance of hiding one or two boxes of the second frame, 50 to 99 pixels a side"
    )
    relight_chance: Annotated[UnitInterval, SCENEFLOW_ONLY] = Field(
        0, description="Chance that each view gets its own gamma, colour and brightness (×0.5 to 2)"
    )
    reflect: Annotated[bool, SCENEFLOW_ONLY] = Field(
        False, description="Pad the views by mirroring them, not with black"
    )
    swell: Annotated[int, SCENEFLOW_ONLY] = Field(
        0, ge=0, le=16, description="Pixels by which nearer surfaces are dilated in the true disparities"
    )
    balance: Annotated[Balance, DRIVING_ONLY] = Balance()
    by_format: list[OwnView] = Field(
        [], description="`{format, zoom, stretch, flip}` for each dataset of a mix that has its own"
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        """Check that every range of zoom gives its least value first."""
        if any(zoom and zoom[0] > zoom[1] for zoom in (self.zoom, *(own.zoom for own in self.by_format))):
            raise ValueError("must give zoom as [least, greatest]")
        return self

    def of_format(self, name: str) -> Self:
        """Return these augmentation settings with the `byFormat` overrides for one dataset format applied."""
        own = next((own for own in self.by_format if own.format == name), None)
        return self.model_copy(update=own.model_dump(exclude={"format"}, exclude_none=True) if own else {})
