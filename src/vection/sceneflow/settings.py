"""Scene flow's keys of params.yaml. A class adds to the section of the same name in `params/schema.py`."""

from pydantic import Field, PositiveFloat

from vection.params.section import Section, Share


class Synthetic(Section):
    max_disparity: PositiveFloat = Field(24, description="The nearest surfaces have about this disparity")


class Augment(Section):
    zoom_chance: Share = Field(1, description="Scene flow: chance that a sample is zoomed at all")
    relight_chance: Share = Field(
        0,
        description="Scene flow: chance that each view gets its own gamma, colour and brightness (×0.5 to 2)",
    )
    reflect: bool = Field(False, description="Scene flow: pad the views by mirroring them, not with black")
    swell: int = Field(
        0, ge=0, le=16, description="Pixels by which nearer surfaces grow in the true disparities"
    )
