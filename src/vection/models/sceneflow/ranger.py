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
        """Create the flow network Scout, and the layers that correct disparity by searching along rows."""
        super().create_layers()
        self.rows = RowSearch(self.options.max_disparity)

    def parts(self) -> dict[str, Network]:
        """Return the flow sub-network, which can be initialised from a `scout` model's checkpoint."""
        return {"scout": self.matcher}

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return all weights by name, under `matcher` for the flow network and `rows` for the rest."""
        return Network.named_weights(self)

    def matches(self, views: list[Tensor]) -> Tensor:
        """Predict the flows of the left views and of both stereo pairs, and correct the disparities.

        Scout predicts all three. A search along the image rows then corrects the two stereo flows.
        """
        flow, *stereo = tf.split(super().matches(views), 3)
        lefts = tf.concat(views[::2], 0)
        rights = tf.concat(views[1::2], 0)
        match = self.rows.rematch(lefts, rights, -tf.concat(stereo, 0)[..., :1])
        return tf.concat([flow, leftward(match.disparity)], 0)

    def supervised(
        self, views: list[Tensor], truth: Batch, training: bool = False
    ) -> tuple[dict[str, list[Tensor]], Terms]:
        """Return the training estimates and extra loss terms of both the flow network and stereo search.

        The search along the image rows is trained on the first stereo pair only.
        """
        estimates, terms = super().supervised(views, truth, training=training)
        match = self.rows.rematch(views[0], views[1], -estimates["disparity1"][-1][..., :1])
        estimates["disparity1"].append(leftward(match.disparity))
        return estimates, terms | self.rows.terms(match, truth["disparity1"])
