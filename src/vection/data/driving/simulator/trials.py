"""Letting a driver drive routes in the simulator, and scoring how it did."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from vection.core.tasks import COMMANDS, DRIVING, Arrays, Figures, Predict
from vection.data.driving.simulator.environment import DrivingEnv, Failure, Observation, as_action
from vection.data.driving.simulator.expert import expert
from vection.data.driving.simulator.routes import Route

AT_ONCE = 25
"""This many routes are driven side by side, so that a network predicts for all of them in one batch."""
OVER_THE_LINE = 1
"""Further than this from the lane's centre, in metres, a wheel is over a line."""

CONDITIONS: dict[str, Callable[[], DrivingEnv]] = {
    "empty": DrivingEnv,
    "traffic": partial(DrivingEnv, traffic=True, weather="varied"),
    "unseenWeather": partial(DrivingEnv, traffic=True, weather="unseen"),
}

Driver = Callable[[list[DrivingEnv]], Arrays]
"""A function that gives `steer`, `throttle` and `brake`, with one value for each environment."""


@dataclass
class Trip:
    """The record of one attempt to drive a route.

    Attributes:
        failure: why it ended early, or None.
        distance: how far along the route the car got, in metres.
        path: the car's position at each step.
        offsets: its distance from the lane's centre at each step.
        commands: the route's command at each step.
        film: what the car saw and did at each step, if it was filmed.
    """

    seed: int
    route: Route
    weather: str
    failure: Failure | None = None
    distance: float = 0
    path: list[np.ndarray] = field(default_factory=list)
    offsets: list[float] = field(default_factory=list)
    commands: list[int] = field(default_factory=list)
    film: list[Observation] = field(default_factory=list)

    @property
    def success(self) -> bool:
        """Whether the finished trip reached its goal."""
        return self.failure is None

    @property
    def completion(self) -> float:
        """The fraction of the route that was driven."""
        return min(max(self.distance / self.route.length, 0), 1)

    @property
    def departures(self) -> int:
        """The number of times that a wheel crossed a line of the lane."""
        return sum(before <= OVER_THE_LINE < after for before, after in pairwise([0, *self.offsets]))

    @property
    def outcome(self) -> str:
        """A phrase for the user that says how the trip ended."""
        if self.success:
            return f"reached the goal, at most {max(self.offsets):.2f} m from the lane's centre"
        return f"{self.failure} after {self.completion:.0%} of the route"


def drive_routes(
    driver: Driver, seeds: Sequence[int], condition: str = "empty", filmed: bool = False
) -> list[Trip]:
    """Let a driver drive the route of each seed, until it arrives or fails.

    Args:
        driver: decides the controls.
        seeds: one for each route.
        condition: a key of `CONDITIONS`.
        filmed: keep every frame in the trip's `film`.
    """
    groups = (seeds[start : start + AT_ONCE] for start in range(0, len(seeds), AT_ONCE))
    return [trip for group in groups for trip in _side_by_side(driver, group, condition, filmed)]


def _side_by_side(driver: Driver, seeds: Sequence[int], condition: str, filmed: bool) -> list[Trip]:
    """Simulate several routes in lockstep, calling the driver once a step with all unfinished ones."""
    going = {seed: CONDITIONS[condition]() for seed in seeds}
    for seed, env in going.items():
        env.begin(seed)
    trips = {seed: Trip(seed, env.route, env.weather.name) for seed, env in going.items()}
    while going:
        decided = driver(list(going.values()))
        for index, (seed, env) in enumerate(list(going.items())):
            trip = trips[seed]
            controls = {name: decided[name][index] for name in DRIVING.outputs}
            trip.commands.append(env.command)
            if filmed:
                trip.film.append(env.observe() | controls)
            env.advance(as_action(controls))
            trip.failure = env.failure
            trip.distance = env.distance
            trip.path.append(env.car.position.copy())
            trip.offsets.append(abs(env.offset))
            if env.success or env.failure:
                del going[seed]
    return list(trips.values())


def _observations(envs: list[DrivingEnv]) -> Arrays:
    """Stack the environments' observations into a batch of a policy's inputs."""
    seen = [env.observe() for env in envs]
    return {
        name: np.array([each[name] for each in seen], port.dtype) for name, port in DRIVING.inputs.items()
    }


def by_policy(predict: Predict) -> Driver:
    """Make a driver from a policy's function for predicting batches."""
    return lambda envs: predict(_observations(envs))


def by_expert(envs: list[DrivingEnv]) -> Arrays:
    """Drive as the scripted expert does."""
    controls = [expert(env) for env in envs]
    return {name: np.array([each[name] for each in controls]) for name in DRIVING.outputs}


def straight_ahead(envs: list[DrivingEnv]) -> Arrays:
    """Drive as a baseline that never steers, with the scripted expert's throttle and brake."""
    return by_expert(envs) | {"steer": np.zeros(len(envs))}


def never_braking(envs: list[DrivingEnv]) -> Arrays:
    """Drive as a baseline that never brakes, with the scripted expert's steering and throttle."""
    return by_expert(envs) | {"brake": np.zeros(len(envs))}


def misdirected(predict: Predict) -> Driver:
    """Wrap a driving policy so that at each junction it is told a random turn, and not the route's.

    A policy that obeys its commands then fails most routes. One that still succeeds has found the route by
    some other means.
    """

    def command(env: DrivingEnv) -> int:
        junction = env.route.junction_at(env.distance)
        if junction is None:
            return COMMANDS.index("follow")
        draw = np.random.default_rng([env.np_random_seed, 2, env.route.junctions.index(junction)])
        return int(draw.choice(junction.exits))

    def driver(envs: list[DrivingEnv]) -> Arrays:
        commands = np.array([command(env) for env in envs], np.int32)
        return predict(_observations(envs) | {"command": commands})

    return driver


def trip_figures(trips: list[Trip]) -> Figures:
    """Summarise trips as the figures of a closed-loop evaluation, such as `successRate`.

    `successByCommand` is, for each command, the fraction of its stretches that the car got through.
    """
    passed: dict[str, list[bool]] = {name: [] for name in COMMANDS}
    for trip in trips:
        for before, after in pairwise([*trip.commands, None]):
            if before is not None and before != after:
                passed[COMMANDS[before]].append(after is not None or trip.success)

    def mean(values: Sequence[float]) -> float:
        return round(float(np.mean(values)), 4)

    return {
        "successRate": mean([trip.success for trip in trips]),
        "inLaneRate": mean([trip.success and not trip.departures for trip in trips]),
        "completion": mean([trip.completion for trip in trips]),
        "laneDepartures": mean([trip.departures for trip in trips]),
        "routes": len(trips),
        "successByCommand": {name: mean(results) for name, results in passed.items() if results},
    }


def traffic_figures(trips: list[Trip]) -> Figures:
    """Summarise simulated trips in traffic: the closed-loop figures, and collision and red-light rates."""
    causes = {"collisionRate": Failure.COLLISION, "redLightRate": Failure.RED_LIGHT}
    failures = [trip.failure for trip in trips]
    return trip_figures(trips) | {
        name: round(failures.count(cause) / len(trips), 4) for name, cause in causes.items()
    }
