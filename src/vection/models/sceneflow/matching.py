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
    Matcher: ClassVar[type[FlowNetwork]]

    def create_layers(self) -> None:
        self._along_rows = getattr(self.options, "epipolar", False)
        # That is for the stereo pairs alone: between the frames, things move up and down too.
        self._free = self.options.model_copy(update={"epipolar": False} if self._along_rows else {})
        self.matcher = self.Matcher(self._free)

    def named_weights(self) -> dict[str, keras.Variable]:
        return self.matcher.named_weights()

    def starts_as(self, name: str) -> str:
        return self.matcher.starts_as(name)

    def facts(self) -> dict[str, Any]:
        return self.matcher.facts()

    def estimates(self, views: list[Tensor], training: bool = False) -> list[Tensor]:
        return [_combine(flows) for flows in self.matcher.estimates(*_pairs(views), training=training)]

    def final(self, views: list[Tensor]) -> Tensor:
        return _combine(self.matches(views))

    def matches(self, views: list[Tensor]) -> Tensor:
        """The flow of the left views, and then of each stereo pair, along the batch axis."""
        if not self._along_rows:
            return self._flow(*_pairs(views), self._free)
        stereo = self._flow(tf.concat(views[::2], 0), tf.concat(views[1::2], 0), self.options)
        return tf.concat([self._flow(views[0], views[2], self._free), stereo], 0)

    def _flow(self, first: Tensor, second: Tensor, options: Section) -> Tensor:
        self.matcher.options = options
        return self.matcher({"frame1": first, "frame2": second})["flow"]


class SupervisedMatching(Matching):
    """For a matcher with loss terms of its own, which need each pair's truth at that pair's pixels."""

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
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
    Matcher, Options = Compact, Compact.Options


@keras.saving.register_keras_serializable("vection")
class ScoutStereo(SupervisedMatching):
    Matcher, Options = Scout, Scout.Options


@keras.saving.register_keras_serializable("vection")
class KestrelStereo(SupervisedMatching):
    Matcher, Options = Kestrel, Kestrel.Options


def _pairs(views: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The three pairs to match, along the batch axis."""
    left1, right1, left2, right2 = views
    return tf.concat([left1, left1, left2], 0), tf.concat([left2, right1, right2], 0)


def _combine(flows: Tensor) -> Tensor:
    flow, stereo1, stereo2 = tf.split(flows, 3)
    return tf.concat([flow, -stereo1[..., :1], warp(-stereo2[..., :1], tf.stop_gradient(flow))], -1)
