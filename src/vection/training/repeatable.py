"""Making training steps give the same bits on a CPU, however its threads are scheduled.

TensorFlow's `AddN` starts from the first term whose memory nothing else holds at that moment
(aggregate_ops.h), so the rounding of three or more terms depends on which other operators have finished.
`enable_op_determinism` does not cover that.
"""

import tensorflow as tf


def ask_for_determinism() -> None:
    """Turn on TensorFlow's deterministic kernels for this process."""
    tf.config.experimental.enable_op_determinism()
    # That pass would turn chains of additions into more `AddN`s, after `fix_order_of_sums` has run.
    tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})


def fix_order_of_sums(graph: tf.Graph) -> None:
    """Make every `AddN` in `graph` add its terms in a fixed order.

    Each `AddN` gets a first term that nothing else holds, so it always starts from that one. `Snapshot`
    copies the term only if it is shared.

    This calls the private `Operation._update_input`. Most of these sums are made by TensorFlow's own gradient
    code, and there is no public way to edit a graph. Without it, two runs with the same seed can end with
    different weights, and a resumed run can differ from an uninterrupted one.
    """
    for operation in graph.get_operations():
        if operation.type == "AddN" and len(operation.inputs) > 2:
            with tf.device(operation.device):
                operation._update_input(0, tf.raw_ops.Snapshot(input=operation.inputs[0]))
