"""Scene flow from one optical flow network, run on both stereo pairs and on the two left views.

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
        """Return the wrapped flow network's weights by their own names, so that its checkpoints load here."""
        return self.matcher.named_weights()

    def starts_as(self, name: str) -> str:
        """Return the name of the checkpoint weight that initialises `name`, if the checkpoint lacks it.

        The wrapped flow network decides this.
        """
        return self.matcher.starts_as(name)

    def facts(self) -> dict[str, Any]:
        """Return the flow network's entries for the model card."""
        return self.matcher.facts()

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        """Run the flow network on both stereo pairs and the left views, and return scene-flow estimates."""
        return [_scene_flow(flows) for flows in self.matcher.estimates(*_pairs(views), training=training)]

    def final(self, views: list[Tensor]) -> Tensor:
        """Predict full-size scene flow, by running the flow network on the stereo pairs and left views."""
        return _scene_flow(self.matches(views))

    def matches(self, views: list[Tensor]) -> Tensor:
        """Predict three flows, stacked as one batch: left1 to left2, left1 to right1 and left2 to right2."""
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
    """A scene-flow model built on one flow network, which also trains with that network's extra losses."""

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """Return the flow and first disparity estimates for training, and the flow network's extra losses.

        Each extra loss term is summed over two image pairs: the left views, and the first stereo pair. The
        terms need a pair's truth at the pixels of its first view. So the second stereo pair is left out,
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
    """A scene-flow model that runs the `compact` flow network on both stereo pairs and the left views."""

    Matcher = Compact
    Options = Compact.Options


@keras.saving.register_keras_serializable("vection")
class ScoutStereo(SupervisedMatching):
    """A scene-flow model that runs the flow network Scout on both stereo pairs and the left views."""

    Matcher = Scout
    Options = Scout.Options


@keras.saving.register_keras_serializable("vection")
class KestrelStereo(SupervisedMatching):
    """A scene-flow model that runs the flow network Kestrel on both stereo pairs and the left views."""

    Matcher = Kestrel
    Options = Kestrel.Options


def _pairs(views: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Arrange four stereo views as a batch of three image pairs, for a flow network.

    The pairs are (left1, left2), (left1, right1) and (left2, right2). It returns their first images and their
    second images.
    """
    left1, right1, left2, right2 = views
    return tf.concat([left1, left1, left2], 0), tf.concat([left2, right1, right2], 0)


def _scene_flow(flows: Tensor) -> Tensor:
    """Combine the left views' flow and the two stereo pairs' flows into scene flow.

    The result is [batch, height, width, 4]. The second disparity is measured in left2, so it is warped back
    to the pixels of left1.
    """
    flow, stereo1, stereo2 = tf.split(flows, 3)
    disparity1 = -stereo1[..., :1]
    disparity2 = warp(-stereo2[..., :1], tf.stop_gradient(flow))
    return tf.concat([flow, disparity1, disparity2], -1)
