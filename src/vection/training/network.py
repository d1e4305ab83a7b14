"""The base of every model."""

from typing import Any, ClassVar

import keras

from vection.params.section import Section


class Network(keras.Model):
    """A Keras model that is fully described by its options.

    It is called on a dictionary of inputs as the user has them, and returns a dictionary of
    float32 outputs in the user's units: what an export does.
    """

    Options: ClassVar[type[Section]]

    def __init__(self, options: Section | dict[str, Any], **config: Any) -> None:
        # Without autocast, coordinates stay float32 while the layers use the training precision.
        super().__init__(**{**config, "autocast": False})
        self.options: Any = self.Options.model_validate(options)
        self.create_layers()

    def create_layers(self) -> None:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return {"options": self.options.model_dump(mode="json")}
