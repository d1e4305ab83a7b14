"""Recording training data from the expert in the simulator."""

from collections.abc import Iterator
from itertools import count, repeat
from pathlib import Path

import numpy as np

from vection.core.console import track
from vection.core.tasks import Row
from vection.data.driving.simulator.environment import RATE, DrivingEnv, Failure, as_action
from vection.data.driving.simulator.expert import CRUISE_MPS, expert
from vection.data.driving.simulator.trials import CONDITIONS
from vection.formats.images import write_image
from vection.params.data import DataParams

# Each kind of route has its own range of seeds. The routes that evaluation drives count from 0.
VALIDATION_SEEDS = 10**6
TRAINING_SEEDS = 10**7
MAX_VALIDATION_ROUTES = 10

KEEP_EVERY = 3
"""In an empty town, one frame in this many is kept."""
SLOW_MPS = 2
"""In an empty town, every frame below this speed is kept, because a policy must learn to pull away."""
KEEP_EVERY_MOVING = 5
"""In traffic, one frame in this many is kept while the car moves."""
KEEP_EVERY_STANDING = 10
"""In traffic, one frame in this many is kept while the car is slower than `STANDING_MPS`."""
STANDING_MPS = 0.5
PRETENDED_SPEED_CHANCE = 0.5
"""In traffic, the chance that a frame is labelled for a random speed."""
MAX_PUSHED_OFFSET_M = 1.4
"""Steering noise stops this far from the lane's centre, so that the car stays on its route."""

Moments = Iterator[tuple[int, dict[str, float]]]
"""The steps to keep, each with its controls and speed. The environment is at a step while it is yielded."""


def record(data: DataParams, folder: Path) -> list[Row]:
    """Let the expert drive the training and validation routes, and save what it sees as JPEGs in `folder`.

    Returns:
        A manifest row for each saved frame, with the expert's controls.
    """
    options = data.synthetic
    held_out = 0
    if data.validation_share:
        held_out = min(max(1, round(options.routes * data.validation_share)), MAX_VALIDATION_ROUTES)
    seeds = [("train", (options.seed + 1) * TRAINING_SEEDS + n) for n in range(options.routes)]
    seeds += [("validation", VALIDATION_SEEDS + n) for n in range(held_out)]
    moments = _in_traffic if options.traffic else _in_empty_town
    rows = []
    for split, seed in track(seeds, "Recording routes", len(seeds)):
        env = CONDITIONS["traffic" if options.traffic else "empty"]()
        env.begin(seed)
        for step, numbers in moments(env, seed):
            name = f"route{seed}/{step:04}"
            image = folder / f"{name}.jpg"
            write_image(image, env.render())
            row = {"id": name, "scene": f"route{seed}", "image": image, "command": env.command}
            rows.append(row | {key: round(value, 4) for key, value in numbers.items()} | {"split": split})
    return rows


def _in_empty_town(env: DrivingEnv, seed: int) -> Moments:
    """Drive a route without traffic, and yield the steps to keep, with the expert's controls."""
    for step in _noisy_drive(env, seed, repeat(0)):
        if step % KEEP_EVERY == 0 or env.car.speed < SLOW_MPS:
            yield step, expert(env) | {"speed": float(np.float32(env.car.speed))}


def _in_traffic(env: DrivingEnv, seed: int) -> Moments:
    """Drive a route in traffic, and yield the steps to keep, with the expert's controls.

    Half of the frames are labelled for a random speed, in place of the car's. A car that stands nearly always
    goes on standing, so a policy would otherwise learn to copy its speed rather than look, and never pull
    away. This is the inertia problem (Codevilla, Santana, López and Gaidon 2019).
    """
    rng = np.random.default_rng([seed, 3])
    for step in _noisy_drive(env, seed, _pedal_noise(rng)):
        keep_every = KEEP_EVERY_STANDING if env.car.speed < STANDING_MPS else KEEP_EVERY_MOVING
        if step % keep_every == 0 and not env.failure:
            is_true_speed = rng.random() < 1 - PRETENDED_SPEED_CHANCE
            speed = env.car.speed if is_true_speed else max(0, rng.uniform(-1, CRUISE_MPS + 1))
            yield step, expert(env, speed) | {"speed": speed, "measuredSpeed": env.car.speed}


def _noisy_drive(env: DrivingEnv, seed: int, pedal_noise: Iterator[float]) -> Iterator[int]:
    """Let the expert drive with noise on its controls, and yield each step's number before taking it.

    The noise pushes the car off course, so that the expert shows how to recover. It also causes some
    collisions, which end the recording.
    """
    steering_noise = _steering_noise(np.random.default_rng([seed, 1]))
    for step in count():
        yield step
        controls = expert(env)
        push = next(steering_noise)
        if abs(env.offset) < MAX_PUSHED_OFFSET_M:
            controls["steer"] += push
        controls["throttle"] += next(pedal_noise)
        env.advance(as_action(controls))
        if env.distance >= env.route.length or env.failure not in (None, Failure.RED_LIGHT):
            return


def _pedal_noise(rng: np.random.Generator) -> Iterator[float]:
    """Yield a throttle bias for each step. A bias lasts 3 to 8 s, and moves a stop by up to about 3 m."""
    while True:
        yield from [rng.uniform(-0.5, 0.5)] * rng.integers(3 * RATE, 8 * RATE)


def _steering_noise(rng: np.random.Generator) -> Iterator[float]:
    """Yield a steering disturbance for each step: mostly 0, with triangular pulses of 0.8 to 2 seconds."""
    while True:
        yield from [0.0] * rng.geometric(0.05)
        pulse = np.bartlett(round(rng.uniform(0.8, 2) * RATE))
        yield from pulse * rng.uniform(0.2, 0.6) * rng.choice([-1, 1])
