"""The building blocks of the schema."""

from pathlib import Path
from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel
from typing_extensions import Self

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=16, le=8192)]
Size = tuple[Side, Side]

ADJUSTABLE = "adjustable"
"""Annotates a model's option that may change without changing what its weights mean."""
TRAINING_ONLY = "training only"
"""Annotates a setting of `data` that does not apply to the dataset at `evaluate.path`."""
FLOW_ONLY, SCENEFLOW_ONLY, DRIVING_ONLY = "flow", "sceneflow", "driving"
"""Each annotates a setting that only its task reads."""


class Spelt:
    """A number with its `text` in the file, for where a name was meant: `1.10`, `007`, `2011_09_26`."""

    text: str


def _as_written(value: object) -> object:
    return value.text if isinstance(value, Spelt) else value


class Section(BaseModel):
    """A mapping in params.yaml: camelCase keys, none of them unknown.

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
        field = cls.model_fields[str(info.field_name)]
        kinds = (field.annotation, *get_args(field.annotation))
        if isinstance(value, bool) and bool not in kinds:
            raise ValueError("must be a value")  # Lax validation would read `baseLR: true` as 1.
        if isinstance(value, Spelt) and Path in kinds:  # DVC would watch another folder than we read.
            raise ValueError(f'is the number {value} to DVC. Write "{value.text}", in quotes.')
        if isinstance(value, int | float) and field.annotation in (Path, Path | None):
            return str(value)
        if field.annotation in (str, str | None):
            return _as_written(value)
        if field.annotation == list[str] and isinstance(value, list):
            return [_as_written(item) for item in value]
        if isinstance(field.default, Section) and isinstance(value, dict | None):
            return field.default.model_dump() | (value or {})  # Absent keys keep this default's.
        return value

    def without(self, annotation: str) -> Self:
        """A copy in which the settings with this annotation, at any depth, have their defaults."""
        changes = {}
        for name, field in type(self).model_fields.items():
            if annotation in field.metadata:
                changes[name] = field.default
            elif isinstance(value := getattr(self, name), Section):
                changes[name] = value.without(annotation)
        return self.model_copy(update=changes)
