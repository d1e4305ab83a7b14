"""Rendering cut-outs that move, bend and blur into two frames, with the exact flow between the frames."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full.drawings import smooth_noise, surface
from vection.data.flow.synthetic.layers import shift

MIN_STREAK_PX = 1.5
"""Shorter motion blur would not be seen, and is left out."""
MAX_STREAK_PX = 100
MAX_BLUR_ROUNDS = 5
"""Each round of motion blur doubles the number of samples along a streak, so there are at most 32."""
_STREAK_KNOTS = 12  # Streaks are computed on a grid with this many points a side, and then interpolated.


@dataclass(frozen=True)
class Sprite:
    """A cut-out image, its place in the first frame, and its motion to the second.

    Attributes:
        image: [height, width, 4] RGBA uint8, with the colour already multiplied by the opacity.
        mask: [height, width] uint8. Where it is at least 128, the true flow is this sprite's. A shadow or
            a mist has None, and leaves the flow of what is behind it.
        corner: the top left of its image, in the first frame.
        move: the homography from the first frame to the second.
        bend: a smooth random distortion, in the first frame only. It is [2, 2]: each row is a direction,
            whose length is the distortion's standard deviation in pixels.
        sheen: the opacity of a reflection, which slides over it between the frames.
    """

    image: np.ndarray
    mask: np.ndarray | None
    corner: np.ndarray
    move: np.ndarray
    bend: np.ndarray | None = None
    sheen: float = 0


def cut_out(colour: np.ndarray, mask: np.ndarray, corner: np.ndarray, move: np.ndarray) -> Sprite:
    """Make a sprite from an RGB image and its opacity, `mask`. Both are uint8."""
    opacity = cv2.merge([mask] * 4)
    image = cv2.multiply(cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA), opacity, scale=1 / 255)
    return Sprite(image, mask, corner, move)


def moved(points: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Apply a homography to [..., 2] points. A point that would pass behind the camera goes out of view."""
    homogeneous = points @ move[:, :2].T + move[:, 2]
    return homogeneous[..., :2] / np.maximum(homogeneous[..., 2:], 0.05)


def corners(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the [4, 2] corners, clockwise, of the box from the top left `low` to the bottom right `high`."""
    return np.array([low, [high[0], low[1]], high, [low[0], high[1]]], float)


def _grid(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the (x, y) of each pixel in the box from `low` to `high`, as [height, width, 2] float32."""
    grid = np.empty((*(high - low)[::-1], 2), np.float32)
    grid[..., 0] = np.arange(low[0], high[0])
    grid[..., 1] = np.arange(low[1], high[1])[:, None]
    return grid


def blurred(sprite: Sprite, shutter: float) -> Sprite:
    """Give a sprite motion blur along each pixel's own path. Its mask, and so its flow, stays sharp.

    `shutter` is the fraction of the time between the frames for which the shutter is open.
    """
    size = np.array(sprite.image.shape[1::-1])
    knots = (_grid(np.zeros(2, int), np.full(2, _STREAK_KNOTS)) + 0.5) / _STREAK_KNOTS * size + sprite.corner
    streaks = shutter * (moved(knots, sprite.move) - knots)
    streaks = streaks.clip(-MAX_STREAK_PX, MAX_STREAK_PX).astype(np.float32)
    longest = np.abs(streaks).max()
    if longest < MIN_STREAK_PX:
        return sprite
    # A sprite that is small beside its streaks needs room to smear into.
    margin = int(longest / 2) + 1 if size.max() < 6 * longest else 0
    image = _padded(sprite.image, margin)
    grid = _grid(np.zeros(2, int), size + 2 * margin)
    streaks = cv2.resize(streaks, size + 2 * margin)

    def along(image: np.ndarray, fraction: float) -> np.ndarray:
        places = cv2.scaleAdd(streaks, fraction, grid)
        return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    # Each round doubles the number of samples. The first also centres them on the moment of the frame.
    rounds = min(int(np.ceil(np.log2(longest / 1.4))), MAX_BLUR_ROUNDS)
    start = 0.5 ** (rounds + 1) - 0.5
    image = cv2.addWeighted(along(image, start), 0.5, along(image, start + 0.5), 0.5, 0)
    for power in range(2, rounds + 1):
        image = cv2.addWeighted(image, 0.5, along(image, 0.5**power), 0.5, 0)
    mask = None if sprite.mask is None else _padded(sprite.mask, margin)
    return replace(sprite, image=image, mask=mask, corner=sprite.corner - margin)


def _padded(image: np.ndarray, margin: int) -> np.ndarray:
    """Surround an image with `margin` pixels of zeros."""
    return cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_CONSTANT)


def render(rng: Generator, sprites: list[Sprite], extent: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Paint the sprites into two frames, from back to front, and compute the flow between the frames.

    The first sprite is the background. It is mirrored beyond its edges, so that it fills both frames.

    Returns:
        Both frames, [height, width, 3] uint8; and the flow, [height, width, 2].
    """
    frames = np.zeros((2, *extent[::-1], 4), np.uint8)
    flow = np.zeros((*extent[::-1], 2), np.float32)
    for index, sprite in enumerate(sprites):
        size = np.array(sprite.image.shape[1::-1])
        if index == 0:
            border = cv2.BORDER_REFLECT
            box1 = box2 = np.array([(0, 0), extent])
        else:
            border = cv2.BORDER_CONSTANT
            outline = corners(sprite.corner - 1, sprite.corner + size)
            box1 = _bounding_box(outline, extent)
            box2 = _bounding_box(moved(outline, sprite.move), extent)
        reflection = surface(rng, tuple(size + 2), plain=0) if sprite.sheen else None

        low, high = box1
        if (high > low).all():
            region = np.s_[low[1] : high[1], low[0] : high[0]]
            start = _grid(low, high)
            bent = start if sprite.bend is None else start + _bending(rng, high - low, sprite.bend)
            in_sprite = cv2.subtract(bent, (*sprite.corner, 0, 0))
            image = _with_reflection(sprite, reflection, slide=np.zeros(2))
            _paint(frames[0][region], cv2.remap(image, in_sprite, None, cv2.INTER_LINEAR, borderMode=border))
            if sprite.mask is not None:
                cover = cv2.remap(sprite.mask, in_sprite, None, cv2.INTER_LINEAR, borderMode=border)
                owned = (cover >= 128).view(np.uint8)
                cv2.copyTo(cv2.perspectiveTransform(bent, sprite.move) - start, owned, flow[region])

        low, high = box2
        if (high > low).all():
            image = _with_reflection(sprite, reflection, slide=rng.normal(0, 0.12 * size))
            matrix = shift(-low) @ sprite.move @ shift(sprite.corner)
            drawn = cv2.warpPerspective(image, matrix, high - low, borderMode=border)
            _paint(frames[1, low[1] : high[1], low[0] : high[0]], drawn)
    return [cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB) for frame in frames], flow


def _bounding_box(points: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Return the top left and the bottom right of the box around `points`, clipped to the frame."""
    return np.clip([points.min(0), points.max(0) + 1], 0, extent).astype(int)


def _bending(rng: Generator, size: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """Draw a smooth distortion, [height, width, 2], with waves too long to fold the surface over."""
    wavelength = max(np.abs(bend).max() * 9, size.mean() * 8 ** -rng.random())
    return smooth_noise(rng, tuple(size), tuple((size / wavelength).astype(int)), 2) @ bend.astype(np.float32)


def _with_reflection(sprite: Sprite, reflection: np.ndarray | None, slide: np.ndarray) -> np.ndarray:
    """Return a sprite's image, blended with an optional `reflection` that is shifted by `slide` pixels."""
    if reflection is None:
        return sprite.image
    size = sprite.image.shape[1::-1]
    shifted = cv2.warpAffine(reflection, shift(slide)[:2], size, borderMode=cv2.BORDER_REFLECT)
    layer = cut_out(shifted, sprite.image[..., 3], sprite.corner, sprite.move).image
    return cv2.addWeighted(sprite.image, 1 - sprite.sheen, layer, sprite.sheen, 0)


def _paint(canvas: np.ndarray, image: np.ndarray) -> None:
    """Composite a premultiplied RGBA image over `canvas`, in place."""
    transparency = cv2.merge([~cv2.extractChannel(image, 3)] * 4)
    cv2.add(cv2.multiply(canvas, transparency, scale=1 / 255), image, canvas)
