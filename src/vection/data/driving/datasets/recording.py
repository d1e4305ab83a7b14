"""Recording the expert in the simulator."""

from collections.abc import Iterator
from itertools import count, repeat
from pathlib import Path

import numpy as np

from vection.core.console import track
from vection.core.tasks import Row
from vection.data.driving.simulator.environment import RATE, DrivingEnv, Failure, as_action
from vection.data.driving.simulator.expert import CRUISE, expert
from vection.data.driving.simulator.trials import CONDITIONS
from vection.formats.images import write_image
from vection.params.data import DataParams

VALIDATION_SEEDS, TRAINING_SEEDS = 10**6, 10**7
"""Where each kind of route starts counting. The routes that judge a policy count from 0."""
MAX_VALIDATION_ROUTES = 10
KEEP_EVERY = 3
SLOW = 2
"""Below this speed, in m/s, every frame is kept: a policy must learn to pull away."""
KEEP_MOVING, KEEP_STANDING, STANDING = 5, 10, 0.5
"""In traffic, one frame in so many is kept, above and below that speed."""

Moments = Iterator[tuple[int, dict[str, float]]]
"""The steps to keep, with their numbers. The environment is at each as it is yielded."""


def record(data: DataParams, folder: Path) -> list[Row]:
    options, share = data.synthetic, data.validation_share
    held_out = min(max(1, round(options.routes * share)), MAX_VALIDATION_ROUTES) if share else 0
    seeds = [("train", (data.synthetic.seed + 1) * TRAINING_SEEDS + n) for n in range(options.routes)]
    seeds += [("validation", VALIDATION_SEEDS + n) for n in range(held_out)]
    rows = []
    for split, seed in track(seeds, "Recording routes", len(seeds)):
        env = CONDITIONS["traffic" if options.traffic else "empty"]()
        env.begin(seed)
        for step, numbers in (_in_traffic if options.traffic else _alone)(env, seed):
            name = f"route{seed}/{step:04}"
            write_image(folder / f"{name}.jpg", env.render())
            row = {
                "id": name,
                "scene": f"route{seed}",
                "image": folder / f"{name}.jpg",
                "command": env.command,
            }
            rows.append(row | {key: round(value, 4) for key, value in numbers.items()} | {"split": split})
    return rows


def _alone(env: DrivingEnv, seed: int) -> Moments:
    for step in _noisy_drive(env, seed, repeat(0)):
        if step % KEEP_EVERY == 0 or env.car.speed < SLOW:
            yield step, expert(env) | {"speed": float(np.float32(env.car.speed))}


def _in_traffic(env: DrivingEnv, seed: int) -> Moments:
    """Half of the frames are labelled for a random speed, in place of the car's.

    A car that stands nearly always goes on standing, so a policy would learn to copy its speed rather
    than look, and never pull away: the inertia problem (Codevilla, Santana, López and Gaidon 2019).
    """
    rng = np.random.default_rng([seed, 3])
    for step in _noisy_drive(env, seed, _pedal_noise(rng)):
        if step % (KEEP_STANDING if env.car.speed < STANDING else KEEP_MOVING) == 0 and not env.failure:
            speed = env.car.speed if rng.random() < 0.5 else max(0, rng.uniform(-1, CRUISE + 1))
            yield step, expert(env, speed) | {"speed": speed, "measuredSpeed": env.car.speed}


def _noisy_drive(env: DrivingEnv, seed: int, pedal_noise: Iterator[float]) -> Iterator[int]:
    """Yields before each step. The car is pushed off course, so that the expert shows how to recover.

    The pushes cause some collisions, which end the recording.
    """
    steering_noise = _steering_noise(np.random.default_rng([seed, 1]))
    for step in count():
        yield step
        controls = expert(env)
        controls["steer"] += next(steering_noise) * (abs(env.offset) < 1.4)
        controls["throttle"] += next(pedal_noise)
        env.advance(as_action(controls))
        if env.distance >= env.route.length or env.failure not in (None, Failure.RED_LIGHT):
            return


def _pedal_noise(rng: np.random.Generator) -> Iterator[float]:
    """A bias that lasts some seconds, and so makes the car stop up to about 3 m early or late."""
    while True:
        yield from [rng.uniform(-0.5, 0.5)] * rng.integers(3 * RATE, 8 * RATE)


def _steering_noise(rng: np.random.Generator) -> Iterator[float]:
    """Mostly 0, with triangular pulses."""
    while True:
        yield from [0.0] * rng.geometric(0.05)
        pulse = np.bartlett(round(rng.uniform(0.8, 2) * RATE))
        yield from pulse * rng.uniform(0.2, 0.6) * rng.choice([-1, 1])
