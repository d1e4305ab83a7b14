"""The parts of RAFT's update operator. Tensors are [batch, height / 8, width / 8, channels]."""

import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.raft.layers import Block, Conv


class MotionEncoder(Block):
    """The layers that encode the current flow, and the correlations around it, for the recurrent unit."""

    def __init__(self, correlations: int, small: bool) -> None:
        super().__init__()
        if small:
            self.of_correlations = [Conv(correlations, 96, (1, 1))]
            self.of_flow = [Conv(2, 64, (7, 7)), Conv(64, 32, (3, 3))]
            self.of_both = Conv(96 + 32, 80, (3, 3))
        else:
            self.of_correlations = [Conv(correlations, 256, (1, 1)), Conv(256, 192, (3, 3))]
            self.of_flow = [Conv(2, 128, (7, 7)), Conv(128, 64, (3, 3))]
            self.of_both = Conv(192 + 64, 126, (3, 3))
        self.channels = self.of_both.filters + 2

    def call(self, correlations: Tensor, flow: Tensor) -> Tensor:
        """Compute the motion features from `correlations` and `flow`. The last two channels are the flow."""
        branches = []
        for x, convs in ((correlations, self.of_correlations), (flow, self.of_flow)):
            for conv in convs:
                x = tf.nn.relu(conv(x))
            branches.append(x)
        return tf.concat([tf.nn.relu(self.of_both(tf.concat(branches, -1))), flow], -1)


class ConvGRU(Block):
    """A gated recurrent unit whose input is the context and the motion features.

    The context is the same at every iteration, so its part of all three convolutions is a layer of its
    own, `of_context`, to be run once. That saves a fifth of the arithmetic.
    """

    def __init__(self, hidden: int, context: int, motion: int, size: tuple[int, int]) -> None:
        super().__init__()
        fan_in = hidden + context + motion
        self.of_context = Conv(context, 3 * hidden, size, fan_in=fan_in)
        self.gates = Conv(hidden + motion, 2 * hidden, size, fan_in=fan_in, use_bias=False)
        self.candidate = Conv(hidden + motion, hidden, size, fan_in=fan_in, use_bias=False)

    def biases(self, context: Tensor) -> list[Tensor]:
        """Compute the context features' contribution to a GRU's gates and to its candidate state.

        Of the gates' channels, the update gate's come first and the reset gate's second.
        """
        return tf.split(self.of_context(context), [self.gates.filters, self.candidate.filters], -1)

    def call(self, hidden: Tensor, motion: Tensor, biases: list[Tensor]) -> Tensor:
        """Take one step of the convolutional GRU, and return its new hidden state.

        `motion` holds the motion features, and `biases` the context features' contribution.
        """
        update, reset = tf.split(tf.sigmoid(self.gates(tf.concat([hidden, motion], -1)) + biases[0]), 2, -1)
        candidate = tf.tanh(self.candidate(tf.concat([reset * hidden, motion], -1)) + biases[1])
        return hidden + update * (candidate - hidden)


class Head(Block):
    """Two convolutions that read a prediction with `outputs` channels from the hidden state."""

    def __init__(self, hidden: int, width: int, outputs: int, size: int) -> None:
        super().__init__()
        self.convs = [Conv(hidden, width, (3, 3)), Conv(width, outputs, (size, size))]

    def call(self, hidden: Tensor) -> Tensor:
        """Compute a prediction from RAFT's hidden state, by two convolutions with a ReLU between them."""
        return self.convs[1](tf.nn.relu(self.convs[0](hidden)))
