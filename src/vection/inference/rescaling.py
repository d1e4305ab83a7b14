"""Running a model at another size than the user's images, and answering in the user's pixels."""

import cv2
import numpy as np

from vection import tasks
from vection.tasks import Arrays, Predict


def fit_within(image: np.ndarray, max_side: int | None) -> tuple[int, int]:
    """The image's (height, width), scaled down until neither exceeds `max_side`."""
    height, width = image.shape[:2]
    scale = min(1, (max_side or np.inf) / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def resize_inputs(task: str, sample: Arrays, size: tuple[int, int]) -> Arrays:
    """Only the inputs of `sample`, with its images at `size`."""
    return {
        name: cv2.resize(sample[name], size[::-1], interpolation=cv2.INTER_AREA)
        if port.shape
        else sample[name]
        for name, port in tasks.signature(task).INPUTS.items()
    }


def at_size(task: str, predict: Predict, size: tuple[int, int]) -> Predict:
    """`predict`, working at (height, width) `size` on samples of any size."""
    signature = tasks.signature(task)

    def rescaled(sample: Arrays) -> Arrays:
        height, width = next(sample[name].shape[:2] for name, port in signature.INPUTS.items() if port.shape)
        if (height, width) == size:
            return predict(sample)
        gain = {"height": height / size[0], "width": width / size[1]}
        outputs = predict(resize_inputs(task, sample, size))
        for name, port in signature.OUTPUTS.items():
            if port.along:
                scaled = outputs[name] * np.array([gain[side] for side in port.along], np.float32)
                outputs[name] = cv2.resize(scaled, (width, height))
        return outputs

    return rescaled
