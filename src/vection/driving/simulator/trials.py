"""Driving routes, and what came of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vection.driving import COMMANDS, OUTPUTS
from vection.driving.simulator.environment import MAX_OFFSET, DrivingEnv, Observation, as_action
from vection.driving.simulator.expert import expert
from vection.driving.simulator.routes import Route
from vection.tasks import Arrays, Figures, Predict

AT_ONCE = 25
"""Routes driven side by side, so that a network predicts for all in one batch."""
OVER_THE_LINE = 1
"""Further than this from the lane's centre, in metres, a wheel is over a line."""

Driver = Callable[[Arrays, list[DrivingEnv]], Arrays]
"""From a batch of observations, and their environments, to a batch of controls."""


@dataclass
class Trip:
    """
    Attributes:
        path, offsets, commands: the car's place, its distance from the lane's centre, and the
            route's command, at each step.
        film: what the car saw and did at each step, if it was filmed.
    """

    seed: int
    route: Route
    success: bool = False
    distance: float = 0
    path: list[np.ndarray] = field(default_factory=list)
    offsets: list[float] = field(default_factory=list)
    commands: list[int] = field(default_factory=list)
    film: list[Observation] = field(default_factory=list)

    @property
    def completion(self) -> float:
        return min(max(self.distance / self.route.length, 0), 1)

    @property
    def departures(self) -> int:
        return sum(before <= OVER_THE_LINE < after for before, after in pairwise([0, *self.offsets]))

    @property
    def outcome(self) -> str:
        if self.success:
            return f"reached the goal, at most {max(self.offsets):.2f} m from the lane's centre"
        cause = "left the lane" if self.offsets[-1] > MAX_OFFSET else "ran out of time"
        return f"{cause} after {self.completion:.0%} of the route"


def drive_routes(driver: Driver, seeds: Sequence[int], filmed: bool = False) -> list[Trip]:
    """Drive the route of each seed to its end. Trips that are `filmed` keep their frames."""
    groups = (seeds[start : start + AT_ONCE] for start in range(0, len(seeds), AT_ONCE))
    return [trip for group in groups for trip in _side_by_side(driver, group, filmed)]


def _side_by_side(driver: Driver, seeds: Sequence[int], filmed: bool) -> list[Trip]:
    envs = {seed: DrivingEnv() for seed in seeds}
    going = {seed: env.reset(seed=seed)[0] for seed, env in envs.items()}
    trips = {seed: Trip(seed, env.route) for seed, env in envs.items()}
    while going:
        batch = {
            name: np.stack([seen[name] for seen in going.values()]) for name in ("image", "speed", "command")
        }
        batch["command"] = batch["command"].astype(np.int32)
        decided = driver(batch, [envs[seed] for seed in going])
        for index, (seed, seen) in enumerate(list(going.items())):
            env, trip, controls = envs[seed], trips[seed], {name: decided[name][index] for name in OUTPUTS}
            going[seed], _, ended, late, info = env.step(as_action(controls))
            trip.success, trip.distance = info["success"], env.distance
            trip.path.append(env.car.position.copy())
            trip.offsets.append(abs(env.offset))
            trip.commands.append(int(seen["command"]))
            trip.film += [seen | controls] if filmed else []
            if ended or late:
                del going[seed]
    return list(trips.values())


def by_policy(predict: Predict) -> Driver:
    return lambda seen, envs: predict(seen)


def by_expert(seen: Arrays, envs: list[DrivingEnv]) -> Arrays:
    controls = [expert(env) for env in envs]
    return {name: np.array([each[name] for each in controls]) for name in OUTPUTS}


def straight_ahead(seen: Arrays, envs: list[DrivingEnv]) -> Arrays:
    return by_expert(seen, envs) | {"steer": np.zeros(len(envs))}


def misdirected(predict: Predict) -> Driver:
    """The policy, with each junction's command redrawn among its exits. It should then fail."""

    def command(env: DrivingEnv) -> int:
        junction = env.route.junction_at(env.distance)
        if junction is None:
            return COMMANDS.index("follow")
        draw = np.random.default_rng([env.np_random_seed, 2, env.route.junctions.index(junction)])
        return int(draw.choice(junction.exits))

    return lambda seen, envs: predict(seen | {"command": np.array([command(env) for env in envs], np.int32)})


def trip_figures(trips: list[Trip]) -> Figures:
    """`successByCommand` is the share of the stretches under a command that were got through."""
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
