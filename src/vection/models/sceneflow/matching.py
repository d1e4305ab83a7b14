"""Scene flow from a flow network, which matches both stereo pairs and the left views.

It has that network's weights and no others, so `initFrom: pretrained` gives a working model.
"""

from typing import Any, ClassVar

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.compact import Compact
from vection.models.flow.kestrel.model import Kestrel
from vection.models.flow.scout.model import Scout
from vection.models.loss import Batch, Terms
from vection.models.ops.warping import warp
from vection.models.sceneflow.base import SceneFlowNetwork, leftward
from vection.params.section import Section


class Matching(SceneFlowNetwork):
    """A scene-flow model that runs one flow network, its `Matcher`, on three pairs of views."""

    Matcher: ClassVar[type[FlowNetwork]]

    def create_layers(self) -> None:
        """Create the flow network, with the same options as this model apart from `epipolar`."""
        self._along_rows = getattr(self.options, "epipolar", False)
        # `epipolar` is for the stereo pairs alone. From one frame to the next, things also move up and down.
        self._motion_options = self.options.model_copy(update={"epipolar": False} if self._along_rows else {})
        self.matcher = self.Matcher(self._motion_options)

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return the weights under the flow network's own names, so that its checkpoints fit this model."""
        return self.matcher.named_weights()

    def starts_as(self, name: str) -> str:
        """Name the stored weight from which the flow network copies the weight `name` at the start."""
        return self.matcher.starts_as(name)

    def facts(self) -> dict[str, Any]:
        """Return the flow network's entries for the model card."""
        return self.matcher.facts()

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        """Match the three pairs, and turn each of the flow network's estimates into scene flow."""
        return [_scene_flow(flows) for flows in self.matcher.estimates(*_pairs(views), training=training)]

    def final(self, views: list[Tensor]) -> Tensor:
        """Predict the scene flow at the views' size, from the flow network's predictions for three pairs."""
        return _scene_flow(self.matches(views))

    def matches(self, views: list[Tensor]) -> Tensor:
        """Predict the flow from left1 to left2, left1 to right1 and left2 to right2, along the batch axis."""
        if not self._along_rows:
            return self._flow(*_pairs(views), self._motion_options)
        left1, right1, left2, right2 = views
        stereo = self._flow(tf.concat([left1, left2], 0), tf.concat([right1, right2], 0), self.options)
        return tf.concat([self._flow(left1, left2, self._motion_options), stereo], 0)

    def _flow(self, first: Tensor, second: Tensor, options: Section) -> Tensor:
        """Predict the flow from `first` to `second`, after giving the flow network these `options`."""
        self.matcher.options = options
        return self.matcher({"frame1": first, "frame2": second})["flow"]


class SupervisedMatching(Matching):
    """A `Matching` model whose flow network has loss terms of its own."""

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """Train the flow network on the left views and on the first stereo pair, and sum its own terms.

        Those terms need a pair's truth at the pixels of its first view. The second stereo pair is left out,
        since its true disparity is given at the pixels of left1 and not of left2.
        """
        left1, right1, left2, _ = views
        estimates, terms = self.matcher.supervised(
            tf.concat([left1, left1], 0),
            tf.concat([left2, right1], 0),
            tf.concat([truth["flow"], leftward(truth["disparity1"])], 0),
            training=training,
        )
        flows, matches = zip(*(tf.split(estimate, 2) for estimate in estimates), strict=True)
        own = {name: tf.add_n(tf.split(values, 2)) for name, values in terms.items()}
        return {"flow": list(flows), "disparity1": list(matches)}, own


@keras.saving.register_keras_serializable("vection")
class CompactStereo(Matching):
    """Scene flow from the compact flow network."""

    Matcher = Compact
    Options = Compact.Options


@keras.saving.register_keras_serializable("vection")
class ScoutStereo(SupervisedMatching):
    """Scene flow from the flow network Scout."""

    Matcher = Scout
    Options = Scout.Options


@keras.saving.register_keras_serializable("vection")
class KestrelStereo(SupervisedMatching):
    """Scene flow from the flow network Kestrel."""

    Matcher = Kestrel
    Options = Kestrel.Options


def _pairs(views: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Stack the first and the second images of three pairs: the left views, and each stereo pair."""
    left1, right1, left2, right2 = views
    return tf.concat([left1, left1, left2], 0), tf.concat([left2, right1, right2], 0)


def _scene_flow(flows: Tensor) -> Tensor:
    """Turn the flows of the three `_pairs` into one scene-flow estimate, [batch, height, width, 4].

    The second disparity is measured in left2, so it is warped back to the pixels of left1.
    """
    flow, stereo1, stereo2 = tf.split(flows, 3)
    disparity1 = -stereo1[..., :1]
    disparity2 = warp(-stereo2[..., :1], tf.stop_gradient(flow))
    return tf.concat([flow, disparity1, disparity2], -1)
