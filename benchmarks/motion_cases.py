"""Generated clips from a fixed camera, each of a kind on which `motion` easily goes wrong."""

import cv2
import numpy as np
import skimage.data

Clip = list[np.ndarray]
"""RGB uint8 frames."""


def in_rain(scene: np.ndarray, count: int, streaks: int, seed: int = 0) -> Clip:
    """Make `count` frames of a still scene, each with its own streaks of rain."""
    rng = np.random.default_rng(seed)
    frames = [scene.copy() for _ in range(count)]
    for frame in frames:
        for x, y in rng.integers(scene.shape[1::-1], size=(streaks, 2)).tolist():
            cv2.line(frame, (x, y), (x + 3, y + 22), (130, 130, 130), 1, cv2.LINE_AA)
    return frames


def with_van(frame: np.ndarray, x: int, y: int, width: int, height: int) -> np.ndarray:
    """Draw a plain white van with a dark window, over a soft shadow. The result is float."""
    shadow = np.zeros(frame.shape[:2], np.float32)
    shadow[y : y + height + 8, x - 4 : x + width + 4] = 0.4
    frame = frame * (1 - cv2.GaussianBlur(shadow, (0, 0), 7))[..., None]
    frame[y : y + height, x : x + width] = 235
    frame[y + 8 : y + height // 3, x + 6 : x + width - 6] = 40
    return frame


def van_on_plain_ground() -> tuple[Clip, list[np.ndarray]]:
    """Make a clip in which a van drives up by 9 px a frame while the exposure falls, with the van's masks."""
    ground = np.full((216, 384, 3), 105, np.uint8)
    for x, y in ((8, 8), (350, 10), (10, 185), (352, 186)):
        cv2.rectangle(ground, (x, y), (x + 22, y + 18), (220, 220, 220), 3)
    frames = []
    masks = np.zeros((4, *ground.shape[:2]), bool)
    for number, mask in enumerate(masks):
        top = 100 - 9 * number
        frames.append((with_van(ground, 160, top, 50, 90) * 0.97**number).astype(np.uint8))
        mask[top : top + 90, 160:210] = True
    return frames, list(masks)


def filling_the_view() -> tuple[Clip, list[np.ndarray]]:
    """Make a clip in which something near slides in by 20 px a frame until it hides all, with its masks."""
    near = skimage.data.astronaut()[100:196, 50:410]
    frames = [skimage.data.coffee()[150:246, 200:360].copy() for _ in range(11)]
    masks = np.zeros((len(frames), 96, 160), bool)
    for number, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
        covered = 20 * number
        frame[:, :covered] = near[:, 200 - covered :][:, : min(covered, 160)]
        mask[:, :covered] = True
    return frames, list(masks)
