"""The `traffic` style of synthetic scene: vehicles on a road, before a fixed camera.

A worn road looks much the same to a camera that drives along it and to one that stands beside it. After
the streets of the `full` style alone, a network takes the road to move with the traffic.
"""

import numpy as np
from numpy.random import Generator

from vection.data.flow.synthetic.fixed_camera import shade
from vection.data.flow.synthetic.full import places, things
from vection.data.flow.synthetic.full.recording import recorded
from vection.data.flow.synthetic.full.sprites import Sprite, corners, render
from vection.data.flow.synthetic.scenes import MAX_ADVANCE, STILL, motion

SHAKE_CHANCE = 0.3
"""The chance that the camera shakes, by about half a pixel at most."""
CROSSING_CHANCE = 0.3
"""The chance that the vehicles cross the view. Otherwise they drive along the road, in both directions."""
PARKED_CHANCE = 0.1
SHADE_CHANCE = 0.6
CAST_SHADOW_CHANCE = 0.4


def traffic_scene(seed: int, size: tuple[int, int], max_speed: float) -> dict[str, np.ndarray]:
    """Draw a pair of frames in the `traffic` style, with its exact flow.

    The arguments and the result are those of `full_scene`. For `nearness`, see `full.places`.
    """
    rng = np.random.default_rng([seed, 7])
    extent = np.array(size[::-1])
    vanishing = rng.uniform([-0.1, -0.3], [1.1, 0.45]) * extent
    nearest = extent[1] - vanishing[1]
    shake = motion(rng, extent / 2, extent, 0.5 * rng.random()) if rng.random() < SHAKE_CHANCE else STILL
    camera = places.TravellingCamera(extent, vanishing, np.zeros(3), shake)
    sprites = camera.facet(rng, corners(-extent, 2 * extent), np.array([0, 0, 1.0]))
    sprites += places.road_surface(rng, camera)
    sprites += places.back_to_front(places.street_walls(rng, camera, nearest)) if rng.integers(2) else []
    sprites += _vehicles(rng, camera, nearest, max_speed)
    views, flow = render(rng, sprites, extent)
    frame1, frame2 = recorded(rng, views, video=True)
    return {"frame1": frame1, "frame2": frame2, "flow": flow}


def _vehicles(
    rng: Generator, camera: places.TravellingCamera, nearest: float, max_speed: float
) -> list[Sprite]:
    """Make the sprites of 2 to 24 vehicles that move alike, from back to front, over their shadows."""
    if rng.random() < CROSSING_CHANCE:
        travel = np.array([0.45 * max_speed * 5 ** -rng.random(), 0, 0]) / nearest
    else:
        advance = min(0.4 * max_speed * 15 ** -rng.random() / camera.extent.mean(), MAX_ADVANCE)
        travel = np.array([0, 0, advance]) / nearest
    travel *= rng.choice([-1, 1])
    scale = 0.4 * 4 ** -rng.random()  # The higher the camera is, the smaller the vehicles are beside it.
    shadows = []
    vehicles = []
    for nearness in np.sort(nearest * rng.uniform(0.1, 1.1, int(2 * 12.5 ** rng.random()))):
        foot = np.array([rng.uniform(0, camera.extent[0]), camera.vanishing[1] + nearness])
        direction = np.sign(foot[0] - camera.vanishing[0])
        own_travel = direction * travel * rng.uniform(0.6, 1) * (rng.random() > PARKED_CHANCE)
        radii = 2 + scale * nearness * rng.uniform([0.5, 0.4], [1.1, 0.7])
        vehicle = places.standing(rng, camera, foot - [0, 0.9 * radii[1]], radii, nearness, own_travel)
        vehicles.append(vehicle)
        if rng.random() < SHADE_CHANCE:
            shadows.append(shade(rng, vehicle))
        if rng.random() < CAST_SHADOW_CHANCE:
            shadows.append(things.shadow(rng, vehicle, vehicle.move))
    return shadows + vehicles
