"""Scene flow from Scout, the ready flow network, in the way of `compact.py`."""

from typing import Any

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.flow.models.scout.model import Scout
from vection.flow.models.scout.options import ScoutOptions
from vection.sceneflow.models.base import leftward
from vection.sceneflow.models.compact import CompactStereo
from vection.training.loss import Batch, Terms


@keras.saving.register_keras_serializable("vection")
class ScoutStereo(CompactStereo):
    Options = ScoutOptions

    def create_layers(self) -> None:
        self.matcher = Scout(self.options)

    def starts_as(self, name: str) -> str:
        return self.matcher.starts_as(name)

    def facts(self) -> dict[str, Any]:
        return self.matcher.facts()

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """The second stereo pair is left out, since its truth is not at its own pixels."""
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
