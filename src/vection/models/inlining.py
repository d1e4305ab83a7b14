"""Running Grappler, TensorFlow's graph optimiser, to flatten a traced function.

This module uses private parts of TensorFlow, which has no public way to
freeze a function or to get the graph that Grappler makes of it. tf2onnx relies on the same parts. Calling
them here lets us choose Grappler's passes, and keeps it off the GPUs.
"""

import tensorflow as tf
from tensorflow.core.protobuf.device_properties_pb2 import NamedDevice
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler.cluster import Cluster
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph

from vection.models.building import ConcreteFunction

_MERGE = "common_subgraph_elimination"
_GRAPPLER_PASSES = ("function", "dependency", _MERGE, "constfold", _MERGE, "dependency")


def inlined_graph(function: ConcreteFunction, ports: list[str]) -> tf.compat.v1.GraphDef:
    """Return a function's graph with its calls inlined, its constants folded and its repeats merged.

    Every later step of the conversion takes time in proportion to the number of nodes.

    Args:
        ports: the names of the input and output tensors, which must be kept.
    """
    if function.captured_inputs:
        function = convert_variables_to_constants_v2(
            function, lower_control_flow=False, aggressive_inlining=True
        )
    config = tf.compat.v1.ConfigProto()
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"  # For it, loops are left whole.
    options = config.graph_options.rewrite_options
    options.optimizers[:] = _GRAPPLER_PASSES
    options.meta_optimizer_iterations = options.ONE
    options.min_graph_nodes = -1
    whole = tf.compat.v1.MetaGraphDef(graph_def=function.graph.as_graph_def())
    whole.collection_def["train_op"].node_list.value.extend(ports)  # Grappler keeps what is listed there.
    # Without a cluster, Grappler opens a session on every GPU, which fails once `runtime.devices` has hidden
    # some. A virtual cluster with one CPU touches no device.
    cpu = NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0", properties={"type": "CPU"})
    return OptimizeGraph(config, whole, cluster=Cluster(devices=[cpu]))
