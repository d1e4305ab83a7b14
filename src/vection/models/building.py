"""Building the model that params.yaml names, and running it."""

from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from vection.checkpoints.archive import Checkpoint
from vection.core.console import VectionError
from vection.core.tasks import TASKS, Arrays, Predict
from vection.models import contract
from vection.models.cpu import copies_needed
from vection.models.failures import is_out_of_memory, reason
from vection.models.grappler import grappler
from vection.models.network import Network
from vection.models.tasks import BASES, MODELS
from vection.params import own_code
from vection.params.loading import choose
from vection.params.schema import Choice, Params

ConcreteFunction: TypeAlias = Any
"""What tracing a `tf.function` gives; TensorFlow exports only its interface."""
_BUILD_SIDE = 64
"""The side, in pixels, of the blank frames that create a new model's weights. Any size would do."""


class ConstantWeights(keras.StatelessScope):
    """A scope in which tracing turns each weight into a constant, in the place where it is used.

    ONNX Runtime and oneDNN prepare the faster form of a convolution only for weights that they can
    see are constant, and a frozen variable would still enter a loop as an argument.
    """

    def __init__(self, model: Network) -> None:
        super().__init__()
        self._values = {id(variable): variable.numpy() for variable in model.weights}

    def get_current_value(self, variable: keras.Variable) -> tf.Tensor:
        """Return a weight's value as a new constant."""
        return tf.constant(self._values[id(variable)])


def input_specs(
    task: str, batch: int | None = None, size: tuple[int | None, int | None] = (None, None)
) -> dict[str, tf.TensorSpec]:
    """Describe a task's input tensors, for this batch size and (height, width). None means any."""
    ports = TASKS[task].inputs
    return {
        name: tf.TensorSpec([batch, *port.sized(*size)], port.dtype, name) for name, port in ports.items()
    }


def settled(params: Params, stored: Checkpoint | None = None) -> Params:
    """Return `params` with every option of its model written out.

    An option that `params` leave out is taken from the `stored` checkpoint, or else has its default.
    """
    name = params.model.name
    table = MODELS[params.task]
    network = table.get(name) or choose("model", params.model, table, BASES[params.task])[0]
    stored_network = table.get(stored.params["model"]["name"]) if stored else None
    options = {}
    if stored and stored_network:
        # The options of an unrelated network mean nothing to this one.
        if issubclass(network.Options, stored_network.Options):
            options = stored_network.Options().model_dump(mode="json") | stored.options
    elif stored and own_code.is_own(name):
        options = stored.options
    chosen = choose("model", params.model, table, BASES[params.task], options)[1]
    return params.model_copy(update={"model": Choice(name=name, **{name: chosen.model_dump(mode="json")})})


def build_model(params: Params, precision: str = "float32") -> Network:
    """Build the model that `params` name, with initial weights drawn from `params.seed`.

    It computes in `precision`, but its weights are always float32.
    """
    network, options = choose("model", params.model, MODELS[params.task], BASES[params.task])
    contract.check_methods(network, BASES[params.task])
    keras.config.disable_traceback_filtering()  # It would add a page about its arguments to any error.
    keras.utils.set_random_seed(params.seed)
    keras.mixed_precision.set_global_policy(precision if precision == "float32" else f"mixed_{precision}")
    try:
        model = network(options)
        specs = input_specs(params.task, copies_needed(1), (_BUILD_SIDE, _BUILD_SIDE))
        inputs = {name: tf.zeros(spec.shape, spec.dtype) for name, spec in specs.items()}
        if own_code.is_own(params.model.name):
            model.check(inputs)
        model(inputs)
    finally:
        keras.mixed_precision.set_global_policy("float32")
    contract.check_weights(model)
    return model


def trace(task: str, model: Network, size: tuple[int, int] | None = None) -> ConcreteFunction:
    """Trace the model into a graph that takes each of the task's inputs in turn, and returns its outputs.

    Args:
        size: the (height, width) of a graph for exactly one sample. With None, it takes any batch and size.
    """
    specs = input_specs(task, 1, size) if size else input_specs(task)

    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return model(dict(zip(specs, inputs, strict=True)), training=False)

    return tf.function(serve, list(specs.values()), autograph=False).get_concrete_function()


def frozen(task: str, model: Network, size: tuple[int, int] | None = None) -> ConcreteFunction:
    """Trace the model as `trace` does, but with its current weights as constants."""
    with ConstantWeights(model):
        return trace(task, model, size)


def predictor(task: str, model: Network) -> Predict:
    """Wrap a model in a function that maps a batch of NumPy inputs, of any image size, to outputs."""
    return graph_predictor(task, trace(task, model))


def frozen_predictor(task: str, model: Network) -> Predict:
    """Wrap a model as `predictor` does, with its weights as constants. It starts slowly, but runs fastest."""
    return graph_predictor(task, frozen(task, model))


def graph_predictor(task: str, function: ConcreteFunction, optimised: bool = True) -> Predict:
    """Wrap a traced model in a function from a batch of NumPy inputs to NumPy outputs.

    If `optimised` is False, it runs without Grappler, TensorFlow's graph optimiser.
    """
    specs = input_specs(task)

    def predict(batch: Arrays) -> Arrays:
        count, height, width, _ = next(batch[name].shape for name in specs if batch[name].ndim == 4)
        copies = copies_needed(count) if function.variables else 1
        try:
            inputs = [tf.constant(np.repeat(batch[name], copies, 0)) for name in specs]
            with grappler(optimised):
                outputs = function(*inputs)
            return {name: value.numpy()[::copies] for name, value in outputs.items()}
        except tf.errors.OpError as error:
            if is_out_of_memory(error):
                raise VectionError(
                    f"the device ran out of memory predicting on {width}×{height} pixels. Use smaller "
                    "frames (data.footage.maxSide, export.size), or another of runtime.devices."
                ) from None
            raise VectionError(
                f"the model fails on {width}×{height} pixels, but must take any size: {reason(error)}"
            ) from None

    return predict
