"""Make scene-flow labels with a flow teacher, and weigh any teacher's labels by how well they fit."""

import numpy as np

from vection.core.tasks import Arrays, Predict
from vection.data.sceneflow.samples import is_still
from vection.geometry.image.warping import correspondences, scene_flow_from
from vection.labelling.flow import weigh

_VIEWS = {"disparity1": "right1", "flow": "left2", "disparity2": "right2"}
"""The view in which each output says where a pixel is."""


def from_flow(predict_flow: Predict) -> Predict:
    """Turn a flow predictor into a scene-flow one, which matches both stereo pairs and the left views."""

    def predict(sample: Arrays) -> Arrays:
        """Predict a sample's two disparities and its flow."""

        def match(first: str, second: str) -> np.ndarray:
            """Predict the flow between two of the sample's views."""
            return predict_flow({"frame1": sample[first], "frame2": sample[second]})["flow"]

        first = np.maximum(-match("left1", "right1")[..., 0], 0)
        if is_still(sample):
            return {"disparity1": first, "disparity2": first, "flow": np.zeros((*first.shape, 2), np.float32)}
        flow = match("left1", "left2")
        second = np.maximum(-match("left2", "right2")[..., 0], 0)
        return scene_flow_from(first, second, flow, bilinear=True)

    return predict


def trust(sample: Arrays, labels: Arrays) -> Arrays:
    """Weigh a teacher's disparity and flow labels per pixel, by how alike the pixels that they match look."""
    flows = correspondences(labels)
    return {name: weigh(sample["left1"], sample[view], flows[view]) for name, view in _VIEWS.items()}
