"""The base class of every scene-flow model."""

import tensorflow as tf
from tensorflow import Tensor

from vection.core.tasks import SCENEFLOW
from vection.models.contract import check_estimates
from vection.models.loss import Batch, Terms
from vection.models.network import Network
from vection.models.ops.resizing import resize_flow
from vection.models.ops.tensors import size_of, to_float32

CHANNELS = {"flow": slice(0, 2), "disparity1": slice(2, 3), "disparity2": slice(3, 4)}
"""The channels of an estimate, which is [batch, h, w, 4], in its own pixels.

All are at the pixels of the first left view: `disparity2` is the disparity that a point will have later.
"""


def leftward(disparity: Tensor) -> Tensor:
    """Convert [..., 1] disparity into the [..., 2] flow from a left view to its right view."""
    return disparity * [-1.0, 0.0]


def as_flow(output: str, values: Tensor) -> Tensor:
    """Return a flow unchanged, or convert a disparity to a leftward flow. `output` names which it is."""
    return values if output == "flow" else leftward(values)


class SceneFlowNetwork(Network):
    """The base class of stereo scene-flow models. A subclass writes `create_layers` and `estimates`.

    `views` are left1, right1, left2 and right2: [batch, height, width, 3], RGB, 0 to 255, and of any size.
    """

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        """Estimate the flow and both disparities, and return every estimate that a loss should see.

        Args:
            views: left1, right1, left2 and right2.
            training: turns on dropout, and makes batch normalisation use and record the batch's statistics.

        Returns:
            Estimates from coarse to fine. Each is [batch, h, w, 4] in its own pixels: the flow (right, down),
            the first disparity and the second disparity, all at the pixels of left1.
        """
        raise NotImplementedError

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """Return the estimates of the flow and of each disparity, and any extra loss terms, for training.

        Disparities are expressed as leftward flows. The `sequence` loss calls this. `truth` holds each
        output's ground truth by its name.
        """
        estimates = self.estimates(views, training=training)
        flows = {}
        for output, channels in CHANNELS.items():
            flows[output] = [as_flow(output, estimate[..., channels]) for estimate in estimates]
        return flows, {}

    def final(self, views: list[Tensor]) -> Tensor:
        """Predict the flow and both disparities at the views' size, as [batch, height, width, 4]."""
        return resize_flow(to_float32(self.estimates(views, training=False)[-1]), *size_of(views[0]))

    def check(self, inputs: dict[str, Tensor]) -> None:
        """Raise a clear error unless `estimates` returns a list of four-channel tensors for these inputs."""
        views = [inputs[name] for name in SCENEFLOW.inputs]
        check_estimates(self, self.estimates(views, training=False), len(views[0]), channels=4)

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Predict the outputs `flow`, `disparity1` and `disparity2`. No disparity is negative."""
        estimate = self.final([inputs[name] for name in SCENEFLOW.inputs])
        first, second = tf.unstack(tf.nn.relu(estimate[..., 2:]), 2, -1)
        return {"disparity1": first, "disparity2": second, "flow": estimate[..., :2]}
