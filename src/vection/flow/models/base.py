"""What every flow model is."""

from tensorflow import Tensor

from vection.ops.resizing import resize_flow, size_of
from vection.training.network import Network


class FlowNetwork(Network):
    """Frames are [batch, height, width, 3], RGB, 0 to 255, of any size."""

    def estimates(self, frame1: Tensor, frame2: Tensor) -> list[Tensor]:
        """The flows that a loss sees, coarse to fine.

        Each is [batch, h, w, 2], covers the whole frame, and is (right, down) in its own pixels.
        """
        raise NotImplementedError

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """The prediction: [batch, height, width, 2], (right, down) in the frames' pixels."""
        return resize_flow(self.estimates(frame1, frame2)[-1], *size_of(frame1))

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"flow": self.flow(inputs["frame1"], inputs["frame2"])}
