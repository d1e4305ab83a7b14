"""The simulator as a Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from highway_env.vehicle.kinematics import Vehicle

from vection.driving import COMMANDS
from vection.driving.simulator.camera import HEIGHT, WIDTH, Camera
from vection.driving.simulator.roads import Town
from vection.driving.simulator.routes import Route

RATE = 10
"""Steps per second."""
MAX_ACCELERATION, MAX_STEERING = 4, np.pi / 4
MAX_OFFSET = 2
SLOWEST = 4
"""A route must be driven at this mean speed, in m/s."""

Observation = dict[str, Any]


def as_action(controls: Mapping[str, Any]) -> np.ndarray:
    """From a policy's outputs to the environment's action."""
    return np.array([controls["throttle"] - controls["brake"], controls["steer"]], np.float32)


class DrivingEnv(gymnasium.Env[Observation, np.ndarray]):
    """One route per episode, from rest. The seed decides the town, its colours and the route.

    An observation has `image`, `speed` and `command`. An action is [acceleration, steering], each
    from -1 to 1, right positive. The reward is the metres gained. An episode ends at the goal, or
    more than 2 m from the lane's centre; and is truncated when the time is up.

    Attributes:
        distance, offset: how far along the route the car is, and how far right of it, in metres.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}
    render_mode = "rgb_array"

    def __init__(self) -> None:
        self.action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8),
            speed=spaces.Box(0, 2 * Vehicle.MAX_SPEED, ()),
            command=spaces.Discrete(len(COMMANDS)),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        layout, colours, turns = map(np.random.default_rng, self.np_random.integers(2**63, size=3))
        town = Town(layout)
        self.route = Route(town, turns)
        self.camera = Camera(town, self.route.outline(), colours)
        self.car = Vehicle(None, self.route.point(0), self.route.lanes[0].heading_at(0), 0)
        self.distance = self.offset = self.seconds = 0.0
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        acceleration, steering = np.nan_to_num(action).clip(-1, 1).tolist()
        self.car.act({"acceleration": acceleration * MAX_ACCELERATION, "steering": steering * MAX_STEERING})
        self.car.step(1 / RATE)
        self.car.speed = max(0, self.car.speed)  # highway-env's brakes would reverse the car.
        self.seconds += 1 / RATE
        before = self.distance
        self.distance, self.offset = self.route.locate(self.car.position, before)
        strayed = bool(abs(self.offset) > MAX_OFFSET)
        success = bool(self.distance >= self.route.length) and not strayed
        late = bool(self.seconds > self.route.length / SLOWEST)
        return self._observe(), self.distance - before, success or strayed, late, {"success": success}

    def render(self) -> Any:
        return self.camera.view(self.car.position, self.car.heading)

    def _observe(self) -> Observation:
        junction = self.route.junction_at(self.distance)
        command = junction.command if junction else COMMANDS.index("follow")
        return {"image": self.render(), "speed": np.array(self.car.speed, np.float32), "command": command}
