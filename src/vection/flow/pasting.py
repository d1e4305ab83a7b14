"""Poles, fences and shiny bodies, pasted in front of a pair with their exact flow.

Footage shows a teacher few near things, and those are where its labels are worst.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from vection.flow.data import surfaces
from vection.flow.data.layers import pixels, shift
from vection.flow.data.textures import texture

_MOST = 3
_OWN_SPEED = 12  # Pixels, at most, of the spread of a thing's own motion.


@dataclass(frozen=True)
class _Thing:
    """At the frame's size: `paint`, uint8 RGB; `shape`, bool; and `opacity`, 0 to 1. `centre` is (x, y)."""

    paint: np.ndarray
    shape: np.ndarray
    opacity: np.ndarray
    centre: np.ndarray

    def over(self, frame: np.ndarray, move: np.ndarray) -> np.ndarray:
        size = frame.shape[1::-1]
        opacity = cv2.warpAffine(self.opacity, move[:2], size, borderMode=cv2.BORDER_REPLICATE)
        paint = cv2.warpAffine(self.paint, move[:2], size, borderMode=cv2.BORDER_REFLECT)
        return cv2.blendLinear(paint, frame, opacity, 1 - opacity)


def paste(frames: list[np.ndarray], flow: np.ndarray, rng: Generator) -> tuple[list[np.ndarray], np.ndarray]:
    """Both uint8 frames and their flow, which is NaN where unknown, with a few things in front."""
    (first, second), pasted, grid = frames, flow.copy(), pixels(*flow.shape[:2])
    for _ in range(rng.integers(_MOST) + 1):
        thing = _thing(rng, frames[0])
        move = _motion(rng, flow[thing.shape], thing.centre)
        first, second = thing.over(first, np.eye(3)), thing.over(second, move)
        pasted[thing.shape] = (cv2.transform(grid, move[:2]) - grid)[thing.shape]
    return [first, second], pasted


def _motion(rng: Generator, behind: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """A 3×3 map: mostly more parallax than the [n, 2] flows `behind` it have, and a motion of its own."""
    known = behind[np.isfinite(behind[:, 0])]
    parallax = (np.median(known, 0) if len(known) else 0) * rng.uniform(0.75, 2)
    own = rng.normal(0, [1, 0.25]) * _OWN_SPEED * rng.random() ** 2
    growth = np.exp(rng.normal(0, 0.025))
    return shift(centre + parallax + own) @ np.diag([growth, growth, 1]) @ shift(-centre)


def _thing(rng: Generator, frame: np.ndarray) -> _Thing:
    height, width = frame.shape[:2]
    centre, draw = rng.random(2) * [width, height], _pole if rng.random() < 0.35 else _body
    cover = draw(rng, np.zeros((height, width), np.uint8), centre)
    opacity = cover * np.float32(1 / 255)
    if draw is _body and rng.random() < 0.4:  # Windows and gloss, in which the background's motion shows.
        patches = rng.random((1 + height // 16, 1 + width // 24), np.float32)
        patches = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
        opacity *= 1 - (6 * (patches - 0.45)).clip(0, 1) * rng.uniform(0.15, 0.6)
    return _Thing(_paint(rng, frame), cover > 127, opacity, centre)


def _pole(rng: Generator, cover: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Mostly upright. Some carry a sign."""
    angle = rng.normal(np.pi / 2, 0.06) if rng.random() < 0.75 else rng.uniform(0, np.pi)
    half = np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.2, 0.8) * len(cover)
    ends = (16 * np.array([centre - half, centre + half])).astype(int).tolist()
    cv2.line(cover, *ends, (255,), int(2 * 6 ** rng.random()), cv2.LINE_AA, shift=4)
    if rng.random() < 0.35:
        sign = (tuple(centre - half * rng.random()), tuple(rng.uniform(8, 30, 2)), 0.0)
        cv2.ellipse(cover, sign, (255,), -1, cv2.LINE_AA)
    return cover


def _body(rng: Generator, cover: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Convex, and wide as a car. Some are cut into a fence's bars, each of which matches the next."""
    radii = rng.uniform(0.1, 0.55) * len(cover) * rng.uniform([0.8, 0.6], [1.8, 1])
    corners = (centre + rng.uniform(-1, 1, (14, 2)) * radii).astype(np.int32)
    cv2.fillConvexPoly(cover, cv2.convexHull(corners), (255,), cv2.LINE_AA)
    if rng.random() < 0.25:
        period = int(rng.integers(6, 24))
        cover[:, np.arange(cover.shape[1]) % period >= rng.integers(2, max(3, period // 2))] = 0
    return cover


def _paint(rng: Generator, frame: np.ndarray) -> np.ndarray:
    """Another part of the frame, mirrored, or a generated texture. Half of them are nearly plain."""
    height, width = frame.shape[:2]
    if rng.random() < 0.6:
        picture = np.roll(frame[:: rng.choice([-1, 1]), ::-1], rng.integers([height, width]), (0, 1))
    else:
        picture = cv2.resize(texture(rng, 128, surfaces.pictures()), (width, height))
    contrast = rng.uniform(0.03, 0.3) if rng.random() < 0.5 else rng.uniform(0.5, 1.2)
    colour = 255 * rng.random() ** 1.5 + rng.normal(0, 12, 3)
    return cv2.transform(picture, np.column_stack([contrast * np.eye(3), colour - contrast * picture.mean()]))
