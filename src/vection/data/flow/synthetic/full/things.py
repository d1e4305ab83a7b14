"""The objects in a scene: solid, thin and leafy shapes, jointed figures, and their shadows."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.full.drawings import smooth_noise, surface
from vection.data.flow.synthetic.full.sprites import Sprite, cut_out
from vection.data.flow.synthetic.layers import SUBPIXEL_BITS, fixed_point

SHADED_CHANCE = 0.3
"""The chance that an object darkens towards its rim, as a round body does."""
SHINY_CHANCE = 0.12
"""The chance that a reflection slides over an object."""
_SHADOW_MARGIN_PX = 8  # Room for a shadow's soft edge.


def _outline(rng: Generator) -> np.ndarray:
    """Draw the [points, 2] outline, from -1 to 1, of a polygon (25%), a rounded box (25%) or a blob (50%)."""
    kind = rng.random()
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    if kind < 0.25:
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 16)))
        radii = rng.uniform(0.45, 1, len(angles))
    elif kind < 0.5:
        power = 2 * 12 ** rng.random()  # A superellipse: 2 is a circle, and 24 is almost a square.
        radii = (np.abs(np.cos(angles)) ** power + np.abs(np.sin(angles)) ** power) ** (-1 / power)
    else:
        harmonics = np.arange(2, 12)[:, None]
        amplitudes = rng.normal(0, rng.uniform(0.1, 0.7), harmonics.shape) / harmonics
        phases = rng.uniform(0, 7, harmonics.shape)
        radii = np.exp((amplitudes * np.cos(harmonics * angles + phases)).sum(0))
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    if rng.random() < 0.4:
        points = points @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
    return points / np.abs(points).max(0)


def shape(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    """Draw an object's opacity, [height, width] uint8, with a transparent rim.

    It is thin lines like twigs or spokes (12%), foliage (10%), a solid with holes (10%), or a plain solid.
    """
    mask = np.zeros(size[::-1], np.uint8)
    half = np.array(size) / 2
    kind = rng.random()

    def in_mask(points: np.ndarray) -> np.ndarray:
        return fixed_point(half + points * (half - 2))

    if kind < 0.12:
        for path in rng.uniform(-0.9, 0.9, (rng.integers(2, 9), rng.integers(2, 4), 2)):
            thickness = int(2 + 0.12 * half.min() * rng.random())
            cv2.polylines(mask, [in_mask(path)], False, 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        return mask
    cv2.fillPoly(mask, [in_mask(_outline(rng))], 255, cv2.LINE_AA, SUBPIXEL_BITS)
    if kind < 0.22:
        leaves = smooth_noise(rng, size, tuple((half / rng.uniform(2, 14)).astype(int)))
        return cv2.min(mask, (400 * (leaves + rng.uniform(0.2, 1.2))).clip(0, 255).astype(np.uint8))
    if kind < 0.32:
        for _ in range(rng.integers(1, 4)):
            hole = rng.uniform(-0.5, 0.5, 2) + rng.uniform(0.1, 0.5, 2) * _outline(rng)
            cv2.fillPoly(mask, [in_mask(hole)], 0, cv2.LINE_AA, SUBPIXEL_BITS)
    return mask


def thing(rng: Generator, centre: np.ndarray, radii: np.ndarray, move: np.ndarray) -> Sprite:
    """Make a rigid object with a random shape and texture. `radii` are its half width and half height."""
    size = tuple((2 * radii + 6).astype(int).tolist())
    colour = surface(rng, size)
    mask = shape(rng, size)
    if rng.random() < SHADED_CHANCE:
        window = 1 + int(rng.uniform(0.1, 0.6) * min(size))
        light = cv2.blur(mask, (window, window))
        colour = cv2.multiply(colour, cv2.merge([light] * 3), scale=1 / 255)
    sheen = rng.uniform(0.05, 0.5) if rng.random() < SHINY_CHANCE else 0
    return replace(cut_out(colour, mask, centre - np.array(size) / 2, move), sheen=sheen)


def figure(rng: Generator, centre: np.ndarray, radius: float, move: np.ndarray, swing: float) -> list[Sprite]:
    """Make a body with two to five thin, jointed limbs, as sprites from back to front.

    The body moves by the homography `move`, and each joint also turns by about `swing` radians.
    """
    side = int(radius) + 16
    skin = cv2.convertScaleAbs(surface(rng, (side, side)), alpha=rng.choice([0.2, 0.5, 1]))
    parts = [thing(rng, centre, radius * rng.uniform(0.15, 0.45, 2), move)]
    girth = rng.uniform(0.02, 0.12)
    for _ in range(rng.integers(2, 6)):
        joint = centre + rng.normal(0, 0.12 * radius, 2)
        angle = rng.uniform(0, 2 * np.pi)
        limb_move = move
        for segment in range(rng.integers(1, 4)):
            angle += rng.normal(0, 0.6)
            bone = radius * rng.uniform(0.3, 0.7) * np.array([np.cos(angle), np.sin(angle)])
            turn = cv2.getRotationMatrix2D(tuple(joint), np.degrees(rng.normal(0, swing)), 1)
            limb_move = limb_move @ np.vstack([turn, [0, 0, 1]])
            thickness = int(2 + 2 * girth * radius * 0.75**segment)
            is_in_front = rng.integers(2)
            parts.insert(len(parts) if is_in_front else 0, _segment(skin, joint, bone, thickness, limb_move))
            joint = joint + bone
    return parts


def _segment(
    skin: np.ndarray, joint: np.ndarray, bone: np.ndarray, thickness: int, move: np.ndarray
) -> Sprite:
    """Make the sprite of one straight limb segment, from `joint` to `joint + bone`, textured by `skin`."""
    side = len(skin)
    ends = fixed_point(side / 2 + np.array([-bone, bone]) / 2)
    mask = cv2.line(np.zeros((side, side), np.uint8), *ends, 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    left, top, width, height = cv2.boundingRect(cv2.dilate(mask, None))
    box = np.s_[top : top + height, left : left + width]
    return cut_out(skin[box], mask[box], joint + bone / 2 - side / 2 + [left, top], move)


def shadow(rng: Generator, caster: Sprite, move: np.ndarray) -> Sprite:
    """Make the soft shadow of a sprite. It darkens what is behind it, which keeps its own flow."""
    window = int(rng.integers(2, 16))
    soft = cv2.blur(np.pad(caster.image[..., 3], _SHADOW_MARGIN_PX), (window, window))
    black = np.zeros_like(soft)
    image = cv2.merge([black, black, black, cv2.convertScaleAbs(soft, alpha=rng.uniform(0.15, 0.65))])
    corner = caster.corner - _SHADOW_MARGIN_PX + rng.normal(0, 0.2, 2) * soft.shape[::-1]
    return Sprite(image, None, corner, move)
