"""The base of every model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import keras
from tensorflow import Tensor

from vection.params.section import Section

_REGISTERS = ("_layers", "_trainable_variables", "_non_trainable_variables")
"""Where Keras lists what a layer holds. They name only what no attribute does."""


class Network(keras.Model):
    """A Keras model that is fully described by its options.

    It is called on a dictionary of inputs as the user has them, and returns a dictionary of
    float32 outputs in the user's units: what an export does.
    """

    Options: ClassVar[type[Section]] = Section

    def __init__(self, options: Section | dict[str, Any], **config: Any) -> None:
        # Without autocast, coordinates stay float32 while the layers use the training precision.
        super().__init__(**{**config, "autocast": False})
        self.options: Any = self.Options.model_validate(options)
        self.create_layers()

    def create_layers(self) -> None:
        """Make every layer, as an attribute or in a list or dictionary that is one."""
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        """The layers are built by their first call. Keras's own `build` would trace the network before it."""

    def build_from_config(self, config: dict[str, Any]) -> None:
        self({name: keras.ops.zeros(shape) for name, shape in config["input_shape"].items()})

    def check(self, inputs: dict[str, Tensor]) -> None:
        """Refuse, plainly, a network that does not return what its task needs for these inputs."""

    def facts(self) -> dict[str, Any]:
        """What it adds to the card of its exports."""
        return {}

    def parts(self) -> Mapping[str, "Network"]:
        """Whole networks within this one, by `model.name`. `initFrom` may start just one of them."""
        return {}

    def starts_as(self, name: str) -> str:
        """The weight that this one starts as a copy of, where `initFrom` lacks it."""
        return name

    def named_weights(self) -> dict[str, keras.Variable]:
        """Each weight by the attributes that lead to it, such as `encoder.0.kernel`.

        Keras's own paths will not do, since it numbers layers across the whole process.
        """
        names = dict(_walk(self, (), set()))
        return {names[id(weight)]: weight for weight in self.weights}

    def get_config(self) -> dict[str, Any]:
        return {"options": self.options.model_dump(mode="json")}


def _walk(value: object, path: tuple[str, ...], visited: set[int]) -> Iterator[tuple[int, str]]:
    """The `id` and the name of each variable below `value`. A shared one has the first name found."""
    if id(value) in visited:
        return
    visited.add(id(value))
    if isinstance(value, keras.Variable):
        yield id(value), ".".join(path)
    for name, child in _children(value):
        yield from _walk(child, (*path, str(name).lstrip("_")), visited)


def _children(value: Any) -> Iterable[tuple[object, object]]:
    if isinstance(value, keras.Sequential | keras.Function):
        return enumerate(value.layers)
    if isinstance(value, keras.Layer):
        own = [(name, child) for name, child in vars(value).items() if not name.startswith("_self_")]
        return sorted(own, key=lambda item: item[0] in _REGISTERS)
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple) else ()
