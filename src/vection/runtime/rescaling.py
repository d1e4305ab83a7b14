"""Running a model at another size than the user's images, and answering in the user's pixels."""

import cv2
import numpy as np

from vection.core.tasks import TASKS, Arrays, Port, Predict

_NEARLY_TWICE = 1.7
"""`resize_for_flow` stretches a frame whose sides are at least this many times the new ones."""


def fit_within(image: np.ndarray, max_side: int | None) -> tuple[int, int]:
    """Return the image's (height, width), scaled down in proportion until neither exceeds `max_side`."""
    height, width = image.shape[:2]
    scale = min(1, (max_side or np.inf) / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def _average_areas(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize an image to (height, width) `size`, by averaging the area that each new pixel covers."""
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)


def resize_for_flow(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize a frame for a flow network to (height, width) `size`, by averaging areas.

    OpenCV averages whole 2×2 blocks many times faster than other areas. So a frame that is a little under
    twice as large as `size`, as with `fast`, is first stretched to exactly that.
    """
    height, width = size
    if all(_NEARLY_TWICE * new <= old < 2 * new for old, new in zip(frame.shape[:2], size, strict=True)):
        frame = cv2.resize(frame, (2 * width, 2 * height))
    return _average_areas(frame, size)


def resize_inputs(task: str, sample: Arrays, size: tuple[int, int]) -> Arrays:
    """Return a sample's inputs, with the images resized to (height, width) `size`. Labels are left out."""
    resize = resize_for_flow if task == "flow" else _average_areas
    inputs = {}
    for name, port in TASKS[task].inputs.items():
        inputs[name] = sample[name]
        if port.shape:
            inputs[name] = resize(sample[name], size)
    return inputs


def enlarge(values: np.ndarray, port: Port, size: tuple[int, int]) -> np.ndarray:
    """Resize a model's output to (height, width) `size`, and scale any values in pixels to match."""
    if not port.shape or values.shape[:2] == size:
        return values
    return cv2.resize(in_pixels_of(values, port, size), size[::-1])


def in_pixels_of(values: np.ndarray, port: Port, size: tuple[int, int]) -> np.ndarray:
    """Scale an output's values to the pixels of a (height, width) `size` image, without resizing it."""
    gain = {"height": size[0] / values.shape[0], "width": size[1] / values.shape[1]}
    if port.along:
        values = cv2.transform(values, np.diag([gain[side] for side in port.along])).reshape(values.shape)
    return values


def at_size(task: str, predict: Predict, size: tuple[int, int]) -> Predict:
    """Wrap `predict` so that it takes samples of any size, but always works at (height, width) `size`."""
    signature = TASKS[task]

    def rescaled(sample: Arrays) -> Arrays:
        """Resize the sample, predict, and bring the outputs back to the sample's size."""
        height, width = next(sample[name].shape[:2] for name, port in signature.inputs.items() if port.shape)
        if (height, width) == size:
            return predict(sample)
        outputs = predict(resize_inputs(task, sample, size))
        ports = signature.outputs_among(outputs)
        return outputs | {name: enlarge(outputs[name], port, (height, width)) for name, port in ports.items()}

    return rescaled
