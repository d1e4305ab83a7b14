"""The base class and the shared types from which the schema of params.yaml is built."""

from pathlib import Path
from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel
from typing_extensions import Self

UnitInterval = Annotated[float, Field(ge=0, le=1)]
"""A fraction or a probability, from 0 to 1."""
Side = Annotated[int, Field(ge=16, le=8192)]
"""The height or the width of an image, in pixels."""
Size = tuple[Side, Side]
"""An image's (height, width)."""

ADJUSTABLE = "adjustable"
"""Marks a model's option that can change without changing what its trained weights mean."""
TRAINING_ONLY = "training only"
"""Marks a setting of `data` that does not apply to the dataset at `evaluate.path`."""

# Each of these marks a setting that only one task reads. Its value is that task's name.
FLOW_ONLY = "flow"
SCENEFLOW_ONLY = "sceneflow"
DRIVING_ONLY = "driving"


class Spelt:
    """A mixin for a number that remembers its `text` in the YAML file.

    YAML reads `1.10`, `007` and `2011_09_26` as numbers, but the user may have meant them as names.
    """

    text: str


def _as_written(value: object) -> object:
    """Return the original text of a number that was read from YAML, and any other value unchanged."""
    return value.text if isinstance(value, Spelt) else value


class Section(BaseModel):
    """The base class of every mapping in params.yaml: it has camelCase keys, and refuses unknown ones.

    Validation is lax on purpose. `-S iterations=1e3` writes `1000.0`, and YAML 1.2 reads `yes` and
    `off` as text; each must become the value that was meant.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: object, info: ValidationInfo) -> object:
        """Prepare a raw value for validation, where YAML's type differs from the one that the user meant."""
        field = cls.model_fields[str(info.field_name)]
        kinds = (field.annotation, *get_args(field.annotation))
        if isinstance(value, bool) and bool not in kinds:
            raise ValueError("must be a value")  # Lax validation would read `baseLR: true` as 1.
        if isinstance(value, Spelt) and Path in kinds:  # DVC would watch `1.1` while we read `1.10`.
            raise ValueError(f'is the number {value} to DVC. Write "{value.text}", in quotes.')
        if isinstance(value, int | float) and field.annotation in (Path, Path | None):
            return str(value)
        if field.annotation in (str, str | None):
            return _as_written(value)
        if field.annotation == list[str] and isinstance(value, list):
            return [_as_written(item) for item in value]
        if isinstance(field.default, Section) and isinstance(value, dict | None):
            # Keys that are left out take their values from this field's default, not from the class's.
            return field.default.model_dump() | (value or {})
        return value

    def without(self, annotation: str) -> Self:
        """Copy these settings, resetting to its default each nested one that is marked `annotation`."""
        changes = {}
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if annotation in field.metadata:
                changes[name] = field.default
            elif isinstance(value, Section):
                changes[name] = value.without(annotation)
        return self.model_copy(update=changes)
