"""Redraw the README's picture with the pretrained weights: `python -m docs.draw_picture`."""

from pathlib import Path

import cv2
import numpy as np
import skimage.data

import vection
from vection.data.flow.synthetic.scenes import scene
from vection.geometry.image.classical import dis

# In pixels.
WIDTH = 1200
CAPTION_HEIGHT = 26
MARGIN = 2


def panel(caption: str, image: np.ndarray, width: int) -> np.ndarray:
    """Resize an image, and give it a white margin and a caption, so that the whole is `width` wide."""
    inner = width - 2 * MARGIN
    size = (inner, round(inner * image.shape[0] / image.shape[1]))
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    image = np.pad(image, [(CAPTION_HEIGHT, MARGIN), (MARGIN, MARGIN), (0, 0)], constant_values=255)
    cv2.putText(image, caption, (2 * MARGIN, CAPTION_HEIGHT - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 40, 40))
    return image


def row(images: dict[str, np.ndarray]) -> np.ndarray:
    """Set images side by side, with their keys as captions."""
    return np.hstack([panel(caption, image, WIDTH // len(images)) for caption, image in images.items()])


def coloured(flows: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Draw flows as colours, all on the scale of the first one."""
    fastest = np.percentile(np.linalg.norm(next(iter(flows.values())), axis=-1), 99)
    return {caption: vection.flow_to_color(flow, fastest) for caption, flow in flows.items()}


model = vection.load()
made = scene(4, (192, 256), 24)
left, right, _ = skimage.data.stereo_motorcycle()
above = {
    "Truth": made["flow"],
    "vection": model(made["frame1"], made["frame2"]),
    "OpenCV DIS": dis(made)["flow"],
}
below = {
    "A real pair: vection": model(left, right),
    "OpenCV DIS": dis({"frame1": left, "frame2": right})["flow"],
}
picture = np.vstack([row({"A generated frame": made["frame1"]} | coloured(above)), row(coloured(below))])
cv2.imwrite(str(Path(__file__).with_name("flow.jpg")), picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])
