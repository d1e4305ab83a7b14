"""Weighing a teacher's flow labels by how well the two frames support them."""

import numpy as np

from vection.core.tasks import Arrays
from vection.metrics.flow.scores import verify

REFUTED = 0.2
"""The weight of a label whose two ends look unrelated. One whose ends look the same has a weight of 1."""
HIDDEN = 0.7
"""The weight of a label that leads out of the frame, or behind something. Only a teacher can teach those."""
DOUBTED = 0.3
"""The fraction of its weight that a label keeps when the teacher has no confidence in it."""


def trust(sample: Arrays, labels: Arrays) -> Arrays:
    """Weigh a teacher's flow labels for training, by how well the frames match and by its confidence.

    Returns:
        `flow`: [height, width] weights, from 0 to 1.
    """
    certainty = DOUBTED + (1 - DOUBTED) * labels.get("confidence", 1)
    return {"flow": weigh(sample["frame1"], sample["frame2"], labels["flow"]) * certainty}


def weigh(frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Weigh each flow vector by how similar the two frames look at its ends: [height, width], 0 to 1."""
    similarity, visibility = verify(frame1, frame2, flow)
    return visibility * (REFUTED + (1 - REFUTED) * similarity) + (1 - visibility) * HIDDEN
