"""A way through a town, measured in metres from its start."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from highway_env.road.lane import AbstractLane

from vection.driving import COMMANDS
from vection.driving.simulator.roads import GRID, LANE_WIDTH, Town, neighbour

JUNCTIONS = 3
COMMAND_BEFORE, COMMAND_AFTER = 15, 2
LAST_STRETCH = 25
_COMMAND_OF_TURN = {-1: COMMANDS.index("left"), 0: COMMANDS.index("straight"), 1: COMMANDS.index("right")}


@dataclass(frozen=True)
class Junction:
    """`start` and `end` bound the stretch of the route in which its command is given."""

    start: float
    end: float
    command: int
    exits: list[int]


class Route:
    def __init__(self, town: Town, rng: np.random.Generator) -> None:
        node = (GRID // 2, GRID // 2)
        direction = town.exits(node)[0]
        self.lanes: list[AbstractLane] = town.road(node, direction, LANE_WIDTH / 2)
        self.junctions: list[Junction] = []
        for _ in range(JUNCTIONS):
            node = neighbour(node, direction)
            turns = [turn for turn in (-1, 0, 1) if (direction + turn) % 4 in town.exits(node)]
            turn, entry = int(rng.choice(turns)), sum(lane.length for lane in self.lanes)
            self.lanes += town.crossing(node, direction, turn, LANE_WIDTH / 2)
            stretch = entry - COMMAND_BEFORE, entry + self.lanes[-1].length + COMMAND_AFTER
            self.junctions.append(
                Junction(*stretch, _COMMAND_OF_TURN[turn], [_COMMAND_OF_TURN[t] for t in turns])
            )
            direction += turn
            self.lanes += town.road(node, direction, LANE_WIDTH / 2)
        self.starts = np.cumsum([0, *(lane.length for lane in self.lanes[:-1])]).tolist()
        self.length = self.junctions[-1].end + LAST_STRETCH

    def lane_at(self, distance: float) -> tuple[AbstractLane, float]:
        """The lane, and how far along it `distance` is."""
        index = max(0, bisect_right(self.starts, distance) - 1)
        return self.lanes[index], distance - self.starts[index]

    def point(self, distance: float) -> np.ndarray:
        lane, along = self.lane_at(distance)
        return lane.position(along, 0)

    def outline(self) -> np.ndarray:
        """[points, 2], about two metres apart."""
        return np.array([self.point(distance) for distance in np.arange(0, self.length, 2)])

    def locate(self, position: np.ndarray, near: float) -> tuple[float, float]:
        """How far along the route a car is, and how far right of it. It was `near` a moment ago."""
        for _ in range(2):  # The first answer may lie on the next lane.
            lane, along = self.lane_at(near)
            found, offset = lane.local_coordinates(position)
            near += found - along
        return near, offset

    def junction_at(self, distance: float) -> Junction | None:
        return next((j for j in self.junctions if j.start <= distance < j.end), None)
