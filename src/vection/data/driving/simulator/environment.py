"""The simulator as a Gymnasium environment."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from highway_env.vehicle.kinematics import Vehicle

from vection.core.console import VectionError
from vection.core.tasks import COMMANDS
from vection.data.driving.simulator.camera import HEIGHT, WIDTH, ForwardCamera
from vection.data.driving.simulator.roads import Town
from vection.data.driving.simulator.routes import Route
from vection.data.driving.simulator.traffic import Traffic
from vection.data.driving.simulator.weather import CLIMATES, draw_weather

RATE = 10
"""Steps per second."""
MAX_ACCELERATION = 4
"""The effect of full throttle or full brake, in m/s²."""
MAX_STEERING = np.pi / 4
"""The angle of the front wheels at full lock, in radians."""
MAX_OFFSET = 2
"""A car that is more metres than this from its lane's centre has left the lane."""
MIN_MEAN_SPEED = 4
"""A route in an empty town must be driven at this mean speed, in m/s."""
MIN_MEAN_SPEED_IN_TRAFFIC = 2.5
"""The same in traffic, where the car must sometimes wait."""

Observation = dict[str, Any]


class Failure(StrEnum):
    """The ways in which a car can fail a route, worded as in the report."""

    LANE = "left the lane"
    COLLISION = "collided"
    RED_LIGHT = "ran a red light"
    LATE = "ran out of time"


def as_action(controls: Mapping[str, Any]) -> np.ndarray:
    """Convert `steer`, `throttle` and `brake` into the environment's action, [acceleration, steering]."""
    return np.array([controls["throttle"] - controls["brake"], controls["steer"]], np.float32)


class DrivingEnv(gymnasium.Env[Observation, np.ndarray]):
    """A Gymnasium environment in which a car drives one route through a town, starting from rest.

    The seed decides the town, its colours, the route and the traffic.

    An observation has `image`, `speed` and `command`. An action is [acceleration, steering], each from -1 to
    1, with right positive. The reward is the metres gained along the route. An episode ends at the goal, more
    than 2 m from the lane's centre, in a collision or at a red light. It is truncated when the time is up.

    Args:
        traffic: add other cars, parked ones and traffic lights.
        weather: `clear`; `varied`, as in training with traffic; or `unseen`, which is never recorded.

    Attributes:
        distance: how far along the route the car is, in metres.
        offset: how far it is to the right of its lane's centre, in metres.
        failure: what the last step did wrong, if anything.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}
    render_mode = "rgb_array"

    def __init__(self, traffic: bool = False, weather: str = "clear") -> None:
        if weather not in CLIMATES:
            raise VectionError(f"weather must be one of {', '.join(CLIMATES)}, not {weather!r}")
        self._has_traffic = traffic
        self._climate = weather
        self.action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8),
            speed=spaces.Box(0, 2 * Vehicle.MAX_SPEED, ()),
            command=spaces.Discrete(len(COMMANDS)),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new route, and return the first observation and an empty info dictionary."""
        self.begin(seed)
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Drive for 0.1 s, and return the observation, the reward, terminated, truncated and the info."""
        before = self.distance
        self.advance(action)
        late = self.failure == Failure.LATE
        ended = self.success or (self.failure is not None and not late)
        return self.observe(), self.distance - before, ended, late, {"success": self.success}

    def begin(self, seed: int | None) -> None:
        """Start a new route as `reset` does, but without rendering a frame, which is most of the cost."""
        super().reset(seed=seed)
        # Each part has its own generator, so that traffic or weather never changes a seed's town or route.
        seeds = self.np_random.integers(2**63, size=3)
        town_rng, self._colour_rng, route_rng = map(np.random.default_rng, seeds)
        traffic_rng, weather_rng = town_rng.spawn(2)
        self._town = Town(town_rng)
        self.weather = draw_weather(self._climate, weather_rng)
        self.route = Route(self._town, route_rng)
        self.traffic = Traffic(self._town, self.route, traffic_rng) if self._has_traffic else None
        self.car = Vehicle(None, self.route.point(0), self.route.lanes[0].heading_at(0), 0)
        self.distance = self.offset = self.seconds = 0.0
        self.failure: Failure | None = None
        self._camera: ForwardCamera | None = None

    def advance(self, action: np.ndarray) -> None:
        """Drive for 0.1 s as `step` does, but without rendering a frame. NaN in the action counts as 0."""
        acceleration, steering = (0 if math.isnan(x) else min(max(float(x), -1), 1) for x in action)
        self.car.act({"acceleration": acceleration * MAX_ACCELERATION, "steering": steering * MAX_STEERING})
        self.car.step(1 / RATE)
        self.car.speed = max(0, self.car.speed)  # highway-env's brakes would reverse the car.
        self.seconds += 1 / RATE
        self.distance, self.offset = self.route.locate(self.car.position, self.distance)
        if self.traffic:
            self.traffic.step(self.car, self.distance, 1 / RATE)
        self.failure = self._failure()

    def _failure(self) -> Failure | None:
        """Return how the car has just failed its route, or None: off lane, collision, red light or late."""
        if abs(self.offset) > MAX_OFFSET:
            return Failure.LANE
        if self.traffic and self.traffic.collided():
            return Failure.COLLISION
        if self.traffic and self.traffic.ran_red:
            return Failure.RED_LIGHT
        allowed = self.route.length / (MIN_MEAN_SPEED_IN_TRAFFIC if self.traffic else MIN_MEAN_SPEED)
        return Failure.LATE if self.seconds > allowed and self.distance < self.route.length else None

    @property
    def success(self) -> bool:
        """Whether the car has reached the goal without failing."""
        return bool(self.distance >= self.route.length) and self.failure is None

    @property
    def command(self) -> int:
        """The index of the navigation command that the car gets now: `follow`, except near a junction."""
        junction = self.route.junction_at(self.distance)
        return junction.command if junction else COMMANDS.index("follow")

    @property
    def camera(self) -> ForwardCamera:
        """The car's camera, whose map is painted when it is first needed."""
        if self._camera is None:
            self._camera = ForwardCamera(self._town, self.route.outline(), self._colour_rng, self.weather)
            self._camera.paint_stop_lines(self.traffic.stop_lines() if self.traffic else ())
        return self._camera

    def render(self) -> Any:
        """Render what the car's camera sees now, as [88, 200, 3] RGB uint8."""
        things = self.traffic.things() if self.traffic else []
        return self.camera.view(self.car.position, self.car.heading, things, round(self.seconds * RATE))

    def observe(self) -> Observation:
        """Return a policy's inputs at this moment: the `image`, the `speed` in m/s, and the `command`."""
        return {
            "image": self.render(),
            "speed": np.array(self.car.speed, np.float32),
            "command": self.command,
        }
