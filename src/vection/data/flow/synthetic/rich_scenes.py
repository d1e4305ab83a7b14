"""The `rich` style of synthetic scene, which adds to `plain` what makes real footage hard.

It has small, fast and dark objects; roads with markings, and objects beside them; motion far out of the
frame; surfaces that bend; repeated and missing texture; blur; and shadows, haze and reflections.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic import surfaces
from vection.data.flow.synthetic.layers import (
    SUBPIXEL_BITS,
    Layer,
    displacement,
    fixed_point,
    hidden,
    render,
    shift,
)
from vection.data.flow.synthetic.scenes import STILL, canvas_size, compressed, corridor, motion, photograph
from vection.data.flow.synthetic.textures import outline, texture
from vection.geometry.image.warping import pixels

SPEED_RATIO = 60
"""The fastest scenes move this many times as far as the slowest."""
LARGE_RADIUS = (0.12, 0.5)
"""The range of a large object's radius, as a fraction of the frame's mean side."""
MAX_BEND_PX = 3
"""The limit on the standard deviation of a frame's distortion."""

# The chance that a scene has each of these.
STILL_CAMERA_CHANCE = 0.15
STREET_CHANCE = 0.4
SMALL_OBJECTS_CHANCE = 0.7
MOTION_BLUR_CHANCE = 0.3
BEND_CHANCE = 0.5  # Among the scenes that have a moving camera and no street.
HAZE_CHANCE = 0.15
JPEG_CHANCE = 0.15

# The chance that one layer has each of these.
SHADOW_CHANCE = 0.35
DEFOCUS_CHANCE = 0.08


def rich_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `rich` style, with its exact flow and occlusion.

    The arguments and the result are those of `scenes.scene`. The slowest scenes move by 1/60 of `max_speed`,
    and a few do not move at all.
    """
    rng = np.random.default_rng([seed, 2])
    extent = np.array(size[::-1])
    speed = max_speed * SPEED_RATIO ** -(rng.random() ** 1.5)
    is_still = rng.random() < STILL_CAMERA_CHANCE
    camera = STILL if is_still else motion(rng, extent / 2, extent, 0.8 * speed * rng.random())

    layers = [_backdrop(rng, extent, None, camera)]
    has_street = rng.random() < STREET_CHANCE
    if has_street:
        advance = min(0.5, rng.uniform(0.05, 1) * 2 * max_speed / extent.mean())
        layers += _street(rng, extent, camera, advance)
    for _ in range(rng.integers(2 if has_street else 5)):
        layers += _large_object(rng, extent, camera, speed)
    if rng.random() < SMALL_OBJECTS_CHANCE:
        layers += [_small_object(rng, extent, camera, speed, max_speed) for _ in range(rng.integers(9))]

    shutter = rng.uniform(0, 0.5) if rng.random() < MOTION_BLUR_CHANCE else 0
    layers = [_blurred(rng, layer, shutter) for layer in layers]
    frame1, owner1 = render(layers, 0, size, bounded=True)
    frame2, owner2 = render(layers, 1, size, bounded=True)
    flow = displacement(layers, 1, owner1)
    if not has_street and not is_still and rng.random() < BEND_CHANCE:
        frame1, owner1, flow = _bent(rng, frame1, owner1, flow, min(0.12 * speed, MAX_BEND_PX))
    frame1, frame2 = _recorded(rng, [frame1, frame2], speed)
    return {"frame1": frame1, "frame2": frame2, "flow": flow, "occluded": hidden(flow, owner1, owner2)}


def _surface(rng: Generator, size: int) -> np.ndarray:
    """Make a random texture, [size, size, 3] uint8, which is sometimes dark (12%) or almost blank (4%)."""
    image = texture(rng, size, surfaces.pictures())
    kind = rng.random()
    if kind < 0.12:
        return cv2.convertScaleAbs(image, alpha=rng.uniform(0.1, 0.4))
    if kind < 0.16:
        return cv2.convertScaleAbs(image, alpha=0.02 * rng.random(), beta=rng.uniform(0, 255))
    return image


def _backdrop(rng: Generator, extent: np.ndarray, mask: np.ndarray | None, move: np.ndarray) -> Layer:
    """Make a randomly textured layer that is centred on the first frame and reaches past its edges."""
    size = canvas_size(extent)
    return Layer(_surface(rng, size), mask, shift((extent - size) / 2 + rng.random(2)), (STILL, move))


def _large_object(rng: Generator, extent: np.ndarray, camera: np.ndarray, speed: float) -> list[Layer]:
    """Make the layers of a large object that moves by itself: any shadow first, and then the object."""
    centre = rng.random(2) * extent
    radius = rng.uniform(*LARGE_RADIUS) * extent.mean()
    own_motion = motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
    layer = _object(rng, centre, radius, own_motion @ camera)
    return [*_shadow(rng, layer), layer]


def _small_object(
    rng: Generator, extent: np.ndarray, camera: np.ndarray, speed: float, max_speed: float
) -> Layer:
    """Make the layer of a moving object of 6 to 27 pixels' radius, which may be fast even in a slow scene."""
    centre = rng.random(2) * extent
    radius = 6 * 4.5 ** rng.random()
    own_motion = motion(rng, centre, extent, rng.choice([speed, 0.6 * max_speed]) * rng.random())
    return _object(rng, centre, radius, own_motion @ camera)


def _object(rng: Generator, centre: np.ndarray, radius: float, move: np.ndarray) -> Layer:
    """Make the layer of an object: a polygon, an ellipse, or a body with thin parts."""
    size = int(2 * radius) + 12  # The margin leaves room for blur.
    mask = outline(rng, size, np.full(2, size / 2), radius)
    if rng.random() < 0.4:  # Cars and people are rounder than random polygons.
        box = ((size / 2, size / 2), (2 * radius, 2 * radius * rng.uniform(0.3, 1)), rng.choice([0.0, 90.0]))
        mask = cv2.ellipse(0 * mask, box, (255,), -1, cv2.LINE_AA)
    if rng.random() < 0.25:  # A smaller body, with thin parts like arms and legs.
        mask = outline(rng, size, np.full(2, size / 2), 0.6 * radius)
        for joints in size / 2 + rng.uniform(-0.7, 0.7, (rng.integers(2, 6), 3, 2)) * radius:
            thickness = int(1 + 0.2 * radius * rng.random())
            cv2.polylines(mask, [joints.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    return Layer(_surface(rng, size), mask, shift(centre - size / 2), (STILL, move))


def _shadow(rng: Generator, caster: Layer) -> list[Layer]:
    """Make the shadow of a synthetic object, as zero, one or two black layers that move with the object.

    Each is less than half opaque, so the pixels that it darkens keep their own flow.
    """
    if rng.random() > SHADOW_CHANCE:
        return []
    soft = cv2.GaussianBlur(caster.mask, (11, 11), rng.uniform(0.7, 4))
    mask = cv2.convertScaleAbs(soft, alpha=rng.uniform(0.2, 0.49))
    place = shift(rng.normal(0, 0.35 * len(mask), 2)) @ caster.place
    return [Layer(0 * caster.texture, mask, place, caster.moves)] * rng.integers(1, 3)


def _street(rng: Generator, extent: np.ndarray, camera: np.ndarray, advance: float) -> list[Layer]:
    """Make the layers of a synthetic street: a road, two walls and objects, each moving with its parallax."""
    masks, moves, inverse_depths = zip(*corridor(rng, extent, advance), strict=True)
    road, *walls = (
        _backdrop(rng, extent, mask, camera @ move) for mask, move in zip(masks, moves, strict=True)
    )
    # At the vanishing point, the inverse depths of the road and of a wall are both zero.
    planes = np.array(inverse_depths[:2])
    vanishing = np.linalg.solve(planes[:, :2], -planes[:, 2])
    if rng.random() < 0.6:
        road = replace(road, texture=surfaces.as_road(rng, road.texture, vanishing - road.place[:2, 2]))
    objects = []
    for below_horizon in np.sort(rng.uniform(0.08, 0.8, rng.integers(5))) * (extent[1] - vanishing[1]):
        foot = np.array([rng.uniform(0, extent[0]), vanishing[1] + below_horizon])
        radius = 4 + below_horizon * rng.uniform(0.3, 0.9)
        # An object follows the point of the road under its foot, and grows as that point comes nearer.
        *place, depth = moves[0] @ [*foot, 1]
        move = shift(np.array(place) / depth) @ np.diag([1 / depth, 1 / depth, 1]) @ shift(-foot)
        objects.append(_object(rng, foot - [0, 0.7 * radius], radius, camera @ move))
    return [road, *walls, *objects]


def _blurred(rng: Generator, layer: Layer, shutter: float) -> Layer:
    """Give a layer motion blur, or else sometimes put it out of focus.

    `shutter` is the fraction of the time between the frames for which the shutter is open.
    """
    centre = layer.place[:2, 2] + len(layer.texture) / 2
    streak = shutter * (cv2.perspectiveTransform(centre[None, None], layer.moves[1])[0, 0] - centre)
    length = np.abs(streak).max()
    if length > 2:
        ends = fixed_point(5 + np.outer([-1, 1], streak * min(0.5, 5 / length))).tolist()
        line = cv2.line(np.zeros((11, 11), np.uint8), *ends, (255,), 1, cv2.LINE_AA, SUBPIXEL_BITS)
        kernel = line.astype(np.float32)
    elif rng.random() < DEFOCUS_CHANCE:
        gaussian = cv2.getGaussianKernel(7, rng.uniform(0.7, 2))
        kernel = np.outer(gaussian, gaussian)
    else:
        return layer
    kernel /= kernel.sum()
    # The mask of a road or a wall stays sharp, or cracks would open between it and the next.
    is_object = layer.mask is not None and not layer.mask[[0, -1]].any() and not layer.mask[:, [0, -1]].any()
    mask = cv2.filter2D(layer.mask, -1, kernel) if is_object else layer.mask
    return replace(layer, texture=cv2.filter2D(layer.texture, -1, kernel), mask=mask)


def _bent(
    rng: Generator, frame: np.ndarray, owner: np.ndarray, flow: np.ndarray, amount: float
) -> tuple[np.ndarray, ...]:
    """Distort a scene's first frame smoothly by about `amount` pixels, so that its flow is not planar.

    Returns:
        The distorted frame, with its layer indices and its flow corrected to match.
    """
    knots = rng.normal(0, amount, (rng.integers(3, 7), rng.integers(4, 10), 2)).astype(np.float32)
    bend = cv2.resize(knots, owner.shape[::-1], interpolation=cv2.INTER_CUBIC)
    x, y = cv2.split(bend + pixels(*owner.shape))
    frame = cv2.remap(frame, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    owner = cv2.remap(owner, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    flow = cv2.remap(flow, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return frame, owner, flow + bend


def _recorded(rng: Generator, views: list[np.ndarray], speed: float) -> list[np.ndarray]:
    """Add blur, flicker and noise to a synthetic pair of frames, and sometimes haze and JPEG artefacts."""
    if rng.random() < HAZE_CHANCE:
        views = _behind_haze(rng, views, speed)
    views = photograph(rng, views)
    if rng.random() < JPEG_CHANCE:
        views = compressed(views, quality=int(rng.integers(50, 95)))
    return views


def _behind_haze(rng: Generator, views: list[np.ndarray], speed: float) -> list[np.ndarray]:
    """Overlay a pair of frames with a faint, blurred, drifting texture, like haze or a reflection."""
    height, width = views[0].shape[:2]
    blur = rng.uniform(1, 8)
    haze = cv2.GaussianBlur(_surface(rng, max(height, width)), (0, 0), blur)
    opacity = rng.uniform(0, 0.1 + 0.05 * blur)
    drift = shift(rng.normal(0, speed / 2, 2))
    blended = []
    for view, move in zip(views, (STILL, drift), strict=True):
        moved = cv2.warpPerspective(haze, move, (width, height), borderMode=cv2.BORDER_REFLECT)
        blended.append(cv2.addWeighted(view, 1 - opacity, moved, opacity, 0))
    return blended
