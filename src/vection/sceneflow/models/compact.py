"""Scene flow from the compact flow network: it matches both stereo pairs and the left views.

It has that network's weights and no others, so `initFrom: pretrained` gives a working model.
"""

from typing import ClassVar

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.flow.models.base import FlowNetwork
from vection.flow.models.compact import Compact, CompactOptions
from vection.ops.warping import warp
from vection.params.section import Section
from vection.sceneflow.models.base import SceneFlowNetwork


@keras.saving.register_keras_serializable("vection")
class CompactStereo(SceneFlowNetwork):
    Options: ClassVar[type[Section]] = CompactOptions

    def create_layers(self) -> None:
        self.matcher: FlowNetwork = Compact(self.options)

    def named_weights(self) -> dict[str, keras.Variable]:
        return self.matcher.named_weights()

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        return [_combine(flows) for flows in self.matcher.estimates(*_pairs(views), training=training)]

    def final(self, views: list[Tensor]) -> Tensor:
        return _combine(self.matches(views))

    def matches(self, views: list[Tensor]) -> Tensor:
        """The flow of the left views, and then of each stereo pair, along the batch axis."""
        first, second = _pairs(views)
        return self.matcher({"frame1": first, "frame2": second})["flow"]


def _pairs(views: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The three pairs to match, along the batch axis."""
    left1, right1, left2, right2 = views
    return tf.concat([left1, left1, left2], 0), tf.concat([left2, right1, right2], 0)


def _combine(flows: Tensor) -> Tensor:
    flow, stereo1, stereo2 = tf.split(flows, 3)
    return tf.concat([flow, -stereo1[..., :1], warp(-stereo2[..., :1], tf.stop_gradient(flow))], -1)
