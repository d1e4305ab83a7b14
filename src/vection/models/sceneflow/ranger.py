"""Scout as a scene-flow model, with a search along the rows that corrects its disparities."""

from typing import Annotated

import keras
import tensorflow as tf
from pydantic import Field
from tensorflow import Tensor

from vection.models.flow.scout.options import ScoutOptions
from vection.models.loss import Batch, Terms
from vection.models.network import Network
from vection.models.sceneflow.base import leftward
from vection.models.sceneflow.matching import ScoutStereo
from vection.models.sceneflow.row_search import RowSearch
from vection.params.section import ADJUSTABLE


class RangerOptions(ScoutOptions):
    """The options under `model.ranger` in params.yaml: Scout's, and the reach of the row search."""

    max_disparity: Annotated[int, ADJUSTABLE] = Field(
        128, ge=4, le=512, description="The row search ends here; greater disparities are left to Scout"
    )


@keras.saving.register_keras_serializable("vection")
class Ranger(ScoutStereo):
    """A scene-flow model in which a search along the rows corrects the disparities that Scout finds."""

    Options = RangerOptions

    def create_layers(self) -> None:
        """Create Scout and the row search."""
        super().create_layers()
        self.rows = RowSearch(self.options.max_disparity)

    def parts(self) -> dict[str, Network]:
        """Return the flow network as the part that a `scout` checkpoint can start."""
        return {"scout": self.matcher}

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return all weights by name, with Scout's under `matcher` and the row search's under `rows`."""
        return Network.named_weights(self)

    def matches(self, views: list[Tensor]) -> Tensor:
        """Predict the three pairs' flows with Scout, and correct the two stereo ones by the row search."""
        flow, *stereo = tf.split(super().matches(views), 3)
        lefts = tf.concat(views[::2], 0)
        rights = tf.concat(views[1::2], 0)
        match = self.rows.rematch(lefts, rights, -tf.concat(stereo, 0)[..., :1])
        return tf.concat([flow, leftward(match.disparity)], 0)

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """Return Scout's estimates and loss terms, with those of the row search on the first pair added."""
        estimates, terms = super().supervised(views, truth, training=training)
        match = self.rows.rematch(views[0], views[1], -estimates["disparity1"][-1][..., :1])
        estimates["disparity1"].append(leftward(match.disparity))
        return estimates, terms | self.rows.terms(match, truth["disparity1"])
