"""The base class of every model, and the names under which its weights are stored."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import keras
from tensorflow import Tensor

from vection.params.section import Section

# Keras has no public way to tell a layer's own attributes from its bookkeeping, so `_children` needs these
# private names. Stored checkpoints depend on them, and tests/stored fails if an upgrade changes their effect.
_KERAS_REGISTERS = ("_layers", "_trainable_variables", "_non_trainable_variables")
"""The lists in which Keras records what a layer holds. They name only a weight that no attribute leads to."""
_TENSORFLOW_PREFIX = "_self_"
"""The start of the attributes in which TensorFlow tracks a layer's parts. They name no weight."""


class Network(keras.Model):
    """A Keras model that is fully described by its options.

    Calling it does what an export does: it takes a dictionary of inputs as the user has them, and returns a
    dictionary of float32 outputs in the user's units.
    """

    Options: ClassVar[type[Section]] = Section
    """The class of its options in params.yaml. Their values are in `self.options`."""

    def __init__(self, options: Section | dict[str, Any], **config: Any) -> None:
        # Without autocast, coordinates stay float32 while the layers use the training precision.
        super().__init__(**{**config, "autocast": False})
        self.options: Any = self.Options.model_validate(options)
        self.create_layers()

    def create_layers(self) -> None:
        """Create every layer, and store it in an attribute, or in a list or dictionary that is one.

        Checkpoints store each weight under the names of those attributes.
        """
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        """Override Keras's `build` to do nothing, since each layer creates its weights when first called.

        Keras's own `build` would trace the whole network once more, before that call.
        """

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Create the weights by running the network on zeros, when Keras loads a `.keras` file."""
        self({name: keras.ops.zeros(shape) for name, shape in config["input_shape"].items()})

    def check(self, inputs: dict[str, Tensor]) -> None:
        """Run a user's network on `inputs`, and raise a clear error if its results do not suit the task."""

    def facts(self) -> dict[str, Any]:
        """Return the entries that this network adds to the model card of its exports."""
        return {}

    def parts(self) -> Mapping[str, "Network"]:
        """Return the whole networks within this one, by their `model.name`.

        If `initFrom` names a checkpoint of one of them, only that part starts from it.
        """
        return {}

    def starts_as(self, name: str) -> str:
        """Return the name of the checkpoint weight that initialises `name`, if the checkpoint lacks it.

        The checkpoint is that of `initFrom`. By default no other weight stands in, so this returns `name`.
        """
        return name

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return every weight, named by the attributes that lead to it, such as `encoder.0.kernel`.

        Keras's own paths cannot serve as names, since it numbers layers across the whole process.
        """
        names = dict(_walk(self, (), set()))
        return {names[id(weight)]: weight for weight in self.weights}

    def get_config(self) -> dict[str, Any]:
        """Return the options, from which Keras can create this network again."""
        return {"options": self.options.model_dump(mode="json")}


def _walk(value: object, path: tuple[str, ...], visited: set[int]) -> Iterator[tuple[int, str]]:
    """Yield the `id` and the dotted name of each variable within `value`, whose own name is `path`.

    A variable that several layers share gets the first name that is found.
    """
    if id(value) in visited:
        return
    visited.add(id(value))
    if isinstance(value, keras.Variable):
        yield id(value), ".".join(path)
    for name, child in _children(value):
        yield from _walk(child, (*path, str(name).lstrip("_")), visited)


def _children(value: Any) -> Iterable[tuple[object, object]]:
    """List what a layer, dictionary or list directly holds, as pairs of a name or index and a value."""
    if isinstance(value, keras.Sequential | keras.Function):
        return enumerate(value.layers)
    if isinstance(value, keras.Layer):
        own = [item for item in vars(value).items() if not item[0].startswith(_TENSORFLOW_PREFIX)]
        return sorted(own, key=lambda item: item[0] in _KERAS_REGISTERS)  # The registers come last.
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    return ()
