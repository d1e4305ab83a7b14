"""A built-in network's graph for prediction, flattened once and then kept in the cache.

A traced graph calls many small functions, which TensorFlow inlines and merges again in each process that runs
it. A graph in which that is already done starts in a third of the time, and needs no tracing.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import tensorflow as tf

from vection.models.building import ConcreteFunction, frozen, input_specs
from vection.models.inlining import inlined_graph
from vection.models.network import Network
from vection.models.templates import Template
from vection.params.own_code import is_own
from vection.params.schema import Params

_SIGNATURE = "predict"


def flat_function(params: Params, model: Network) -> ConcreteFunction:
    """Return the model as a function of inputs of any size, with its weights as constants.

    A user's own network is only traced, since its operators might not survive being stored as a graph.
    """
    if is_own(params.model.name):
        return frozen(params.task, model)
    template = Template(params, model.get_weights(), "graph", None)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "graph.pb")
        if not template.fill(path):
            path.write_bytes(_flattened(params.task, model).SerializeToString())
            template.learn(path)
        stored = tf.compat.v1.MetaGraphDef.FromString(path.read_bytes())

    specs = input_specs(params.task)
    ports = stored.signature_def[_SIGNATURE]
    outputs = sorted(ports.outputs)

    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        given = {ports.inputs[name].name: values for name, values in zip(specs, inputs, strict=True)}
        wanted = [ports.outputs[name].name for name in outputs]
        return dict(
            zip(outputs, tf.graph_util.import_graph_def(stored.graph_def, given, wanted), strict=True)
        )

    return tf.function(serve, list(specs.values()), autograph=False).get_concrete_function()


def _flattened(task: str, model: Network) -> tf.compat.v1.MetaGraphDef:
    """Trace and flatten the model's graph, and record which of its tensors are the inputs and the outputs."""
    function = frozen(task, model)
    inputs = {name: tensor.name for name, tensor in zip(input_specs(task), function.inputs, strict=False)}
    # TensorFlow lists a function's outputs in the order of their names.
    names = sorted(function.structured_outputs)
    outputs = {name: tensor.name for name, tensor in zip(names, function.outputs, strict=True)}
    graph = inlined_graph(function, [*inputs.values(), *outputs.values()])
    for node in graph.node:
        node.device = ""  # Whoever runs the graph chooses the device.
    stored = tf.compat.v1.MetaGraphDef(graph_def=graph)
    for name, tensor in inputs.items():
        stored.signature_def[_SIGNATURE].inputs[name].name = tensor
    for name, tensor in outputs.items():
        stored.signature_def[_SIGNATURE].outputs[name].name = tensor
    return stored
