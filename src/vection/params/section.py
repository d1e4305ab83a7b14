"""The building blocks of the schema."""

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel


class Section(BaseModel):
    """A mapping in params.yaml: camelCase keys, none of them unknown.

    Validation is lax on purpose. YAML reads `1e-4` as a string, and `-S iterations=1e3` writes
    `1000.0`; both must become the number that was meant.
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
        if isinstance(value, bool) and field.annotation is not bool:
            raise ValueError("must be a value")  # Lax validation would read `baseLR: yes` as 1.
        if isinstance(field.default, Section) and isinstance(value, dict | None):
            return field.default.model_dump() | (value or {})  # Absent keys keep this default's.
        return value
