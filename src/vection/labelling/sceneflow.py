"""Scene-flow labels from a flow teacher, and how far any teacher's are to be trusted."""

import numpy as np

from vection.core.tasks import Arrays, Predict
from vection.data.sceneflow.samples import is_still
from vection.geometry.image.warping import correspondences, warp
from vection.labelling.flow import weigh

_VIEWS = {"disparity1": "right1", "flow": "left2", "disparity2": "right2"}
"""The view in which each output says where a pixel is."""


def from_flow(predict_flow: Predict) -> Predict:
    """Match both stereo pairs and the left views, and carry the second disparity back along the flow."""

    def predict(sample: Arrays) -> Arrays:
        def match(first: str, second: str) -> np.ndarray:
            return predict_flow({"frame1": sample[first], "frame2": sample[second]})["flow"]

        first = np.maximum(-match("left1", "right1")[..., 0], 0)
        if is_still(sample):
            return {"disparity1": first, "disparity2": first, "flow": np.zeros((*first.shape, 2), np.float32)}
        flow, later = match("left1", "left2"), np.maximum(-match("left2", "right2")[..., 0], 0)
        second = warp(later, flow)
        return {"disparity1": first, "disparity2": second, "flow": flow}

    return predict


def trust(sample: Arrays, labels: Arrays) -> Arrays:
    flows = correspondences(labels)
    return {name: weigh(sample["left1"], sample[view], flows[view]) for name, view in _VIEWS.items()}
