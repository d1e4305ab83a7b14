"""The base class of every flow model."""

from tensorflow import Tensor

from vection.models.contract import check_estimates
from vection.models.network import Network
from vection.models.ops.resizing import resize_flow
from vection.models.ops.tensors import size_of, to_float32


class FlowNetwork(Network):
    """The base class of optical flow models. A subclass writes `create_layers` and `estimates`.

    Frames are [batch, height, width, 3], RGB, 0 to 255, and of any size.
    """

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Estimate the flow from `frame1` to `frame2`, and return every estimate that a loss should see.

        Args:
            frame1: the earlier frames.
            frame2: the later frames.
            training: turns on dropout, and makes batch normalisation use and record the batch's statistics.
                Layers get it even if it is not passed on to them.

        Returns:
            Flows from coarse to fine. Each is [batch, h, w, 2], covers the whole frame, and is (right, down)
            in its own pixels.
        """
        raise NotImplementedError

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Return the network's flow estimates and any extra loss terms, for supervised training.

        The `sequence` loss calls this. `truth` is the true flow, [batch, height, width, 2], NaN where
        unknown. Each term is [batch].
        """
        return self.estimates(frame1, frame2, training=training), {}

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size: [batch, height, width, 2], (right, down) in pixels."""
        finest = self.estimates(frame1, frame2, training=False)[-1]
        return resize_flow(to_float32(finest), *size_of(frame1))

    def check(self, inputs: dict[str, Tensor]) -> None:
        """Raise a clear error unless `estimates` returns a list of flows for these inputs."""
        estimates = self.estimates(inputs["frame1"], inputs["frame2"], training=False)
        check_estimates(self, estimates, len(inputs["frame1"]), channels=2)

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Predict the output `flow` from the inputs `frame1` and `frame2`, as an export does."""
        return {"flow": self.flow(inputs["frame1"], inputs["frame2"])}
