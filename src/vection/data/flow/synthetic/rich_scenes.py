"""Synthetic pairs with what makes real footage hard.

Beyond `scenes.py`: small, fast and dark objects; roads with markings, and things that stand by them;
motion far out of the frame; bending; repeated and missing texture; blur; shadows, haze and reflections.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic import surfaces
from vection.data.flow.synthetic.layers import Layer, displacement, hidden, render, shift
from vection.data.flow.synthetic.scenes import STILL, canvas_size, corridor, motion, photograph
from vection.data.flow.synthetic.textures import outline, texture
from vection.geometry.image.warping import pixels


def rich_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """As `scenes.scene`. The slowest scenes move by 1/60 of `max_speed`, and some not at all."""
    rng = np.random.default_rng([seed, 2])
    extent = np.array(size[::-1])
    speed = max_speed * 60 ** -(rng.random() ** 1.5)
    camera = STILL if rng.random() < 0.15 else motion(rng, extent / 2, extent, 0.8 * speed * rng.random())

    layers = [_backdrop(rng, extent, None, camera)]
    driving = rng.random() < 0.4
    if driving:
        layers += _street(rng, extent, camera, min(0.5, rng.uniform(0.05, 1) * 2 * max_speed / extent.mean()))
    for _ in range(rng.integers(2 if driving else 5)):
        centre, radius = rng.random(2) * extent, rng.uniform(0.12, 0.5) * extent.mean()
        own = motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
        thing = _object(rng, centre, radius, own @ camera)
        layers += [*_shadow(rng, thing), thing]
    for _ in range(rng.integers(9) if rng.random() < 0.7 else 0):
        centre, radius = rng.random(2) * extent, 6 * 4.5 ** rng.random()
        own = motion(rng, centre, extent, rng.choice([speed, 0.6 * max_speed]) * rng.random())
        layers.append(_object(rng, centre, radius, own @ camera))

    shutter = rng.uniform(0, 0.5) if rng.random() < 0.3 else 0
    layers = [_blurred(rng, layer, shutter) for layer in layers]
    (frame1, owner1), (frame2, owner2) = (render(layers, view, size, bounded=True) for view in (0, 1))
    flow = displacement(layers, 1, owner1)
    if not driving and camera is not STILL and rng.random() < 0.5:
        frame1, owner1, flow = _bent(rng, frame1, owner1, flow, min(0.12 * speed, 3))
    frame1, frame2 = _recorded(rng, [frame1, frame2], speed)
    return {"frame1": frame1, "frame2": frame2, "flow": flow, "occluded": hidden(flow, owner1, owner2)}


def _surface(rng: Generator, size: int) -> np.ndarray:
    image, chance = texture(rng, size, surfaces.pictures()), rng.random()
    if chance < 0.12:
        return cv2.convertScaleAbs(image, alpha=rng.uniform(0.1, 0.4))
    return (
        cv2.convertScaleAbs(image, alpha=0.02 * rng.random(), beta=rng.uniform(0, 255))
        if chance < 0.16
        else image
    )


def _backdrop(rng: Generator, extent: np.ndarray, mask: np.ndarray | None, move: np.ndarray) -> Layer:
    size = canvas_size(extent)
    return Layer(_surface(rng, size), mask, shift((extent - size) / 2 + rng.random(2)), (STILL, move))


def _object(rng: Generator, centre: np.ndarray, radius: float, move: np.ndarray) -> Layer:
    size = int(2 * radius) + 12  # With room for blur.
    mask = outline(rng, size, np.full(2, size / 2), radius)
    if rng.random() < 0.4:  # Cars and people are rounder than random polygons.
        box = ((size / 2, size / 2), (2 * radius, 2 * radius * rng.uniform(0.3, 1)), rng.choice([0.0, 90.0]))
        mask = cv2.ellipse(0 * mask, box, (255,), -1, cv2.LINE_AA)
    if rng.random() < 0.25:  # A smaller body, with limbs.
        mask = outline(rng, size, np.full(2, size / 2), 0.6 * radius)
        for joints in size / 2 + rng.uniform(-0.7, 0.7, (rng.integers(2, 6), 3, 2)) * radius:
            thickness = int(1 + 0.2 * radius * rng.random())
            cv2.polylines(mask, [joints.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    return Layer(_surface(rng, size), mask, shift(centre - size / 2), (STILL, move))


def _shadow(rng: Generator, thing: Layer) -> list[Layer]:
    """None, or black layers that move with `thing`. Under half opaque, they leave the flow alone."""
    if rng.random() > 0.35:
        return []
    soft = cv2.GaussianBlur(thing.mask, (11, 11), rng.uniform(0.7, 4))
    mask = cv2.convertScaleAbs(soft, alpha=rng.uniform(0.2, 0.49))
    place = shift(rng.normal(0, 0.35 * len(mask), 2)) @ thing.place
    return [Layer(0 * thing.texture, mask, place, thing.moves)] * rng.integers(1, 3)


def _street(rng: Generator, extent: np.ndarray, camera: np.ndarray, advance: float) -> list[Layer]:
    """A road, two walls, and things that stand on the road, each with the parallax of its depth."""
    masks, moves, depths = zip(*corridor(rng, extent, advance), strict=True)
    road, *walls = (
        _backdrop(rng, extent, mask, camera @ move) for mask, move in zip(masks, moves, strict=True)
    )
    planes = np.array(depths[:2])
    vanishing = np.linalg.solve(planes[:, :2], -planes[:, 2])
    if rng.random() < 0.6:
        road = replace(road, texture=surfaces.as_road(rng, road.texture, vanishing - road.place[:2, 2]))
    things = []
    for below in np.sort(rng.uniform(0.08, 0.8, rng.integers(5))) * (extent[1] - vanishing[1]):
        foot, radius = (
            np.array([rng.uniform(0, extent[0]), vanishing[1] + below]),
            4 + below * rng.uniform(0.3, 0.9),
        )
        *place, depth = moves[0] @ [*foot, 1]
        move = shift(np.array(place) / depth) @ np.diag([1 / depth, 1 / depth, 1]) @ shift(-foot)
        things.append(_object(rng, foot - [0, 0.7 * radius], radius, camera @ move))
    return [road, *walls, *things]


def _blurred(rng: Generator, layer: Layer, shutter: float) -> Layer:
    """Smeared along its motion while the shutter is open, or else sometimes out of focus."""
    centre = layer.place[:2, 2] + len(layer.texture) / 2
    streak = shutter * (cv2.perspectiveTransform(centre[None, None], layer.moves[1])[0, 0] - centre)
    if (reach := np.abs(streak).max()) > 2:
        ends = (16 * (5 + np.outer([-1, 1], streak * min(0.5, 5 / reach)))).astype(int).tolist()
        kernel = cv2.line(np.zeros((11, 11), np.uint8), *ends, (255,), 1, cv2.LINE_AA, 4).astype(np.float32)
    elif rng.random() < 0.08:
        kernel = np.outer(*[cv2.getGaussianKernel(7, rng.uniform(0.7, 2))] * 2)
    else:
        return layer
    kernel /= kernel.sum()
    # A plane's mask stays sharp, or cracks would open between it and the next.
    is_object = layer.mask is not None and not layer.mask[[0, -1]].any() and not layer.mask[:, [0, -1]].any()
    mask = cv2.filter2D(layer.mask, -1, kernel) if is_object else layer.mask
    return replace(layer, texture=cv2.filter2D(layer.texture, -1, kernel), mask=mask)


def _bent(
    rng: Generator, frame: np.ndarray, owner: np.ndarray, flow: np.ndarray, amount: float
) -> tuple[np.ndarray, ...]:
    """The first view, smoothly distorted by about `amount` pixels, so that nothing moves as a plane."""
    knots = rng.normal(0, amount, (rng.integers(3, 7), rng.integers(4, 10), 2)).astype(np.float32)
    bend = cv2.resize(knots, owner.shape[::-1], interpolation=cv2.INTER_CUBIC)
    x, y = cv2.split(bend + pixels(*owner.shape))
    frame = cv2.remap(frame, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    owner, flow = (
        cv2.remap(z, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) for z in (owner, flow)
    )
    return frame, owner, flow + bend


def _recorded(rng: Generator, views: list[np.ndarray], speed: float) -> list[np.ndarray]:
    """Behind haze or a reflection, which moves in its own way; photographed; and perhaps compressed."""
    height, width = views[0].shape[:2]
    if rng.random() < 0.15:
        blur = rng.uniform(1, 8)
        veil = cv2.GaussianBlur(_surface(rng, max(height, width)), (0, 0), blur)
        opacity, drift = rng.uniform(0, 0.1 + 0.05 * blur), shift(rng.normal(0, speed / 2, 2))
        veils = (
            cv2.warpPerspective(veil, m, (width, height), borderMode=cv2.BORDER_REFLECT)
            for m in (STILL, drift)
        )
        views = [
            cv2.addWeighted(view, 1 - opacity, v, opacity, 0) for view, v in zip(views, veils, strict=True)
        ]
    views = photograph(rng, views)
    if rng.random() < 0.15:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        views = [cv2.imdecode(cv2.imencode(".jpg", view, quality)[1], cv2.IMREAD_COLOR) for view in views]
    return views
