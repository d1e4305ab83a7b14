"""Random routes through a town. A `distance` is measured in metres along a route, from its start."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from highway_env.road.lane import AbstractLane

from vection.core.tasks import COMMANDS
from vection.data.driving.simulator.roads import GRID, LANE_WIDTH, Node, Road, Town, neighbour

JUNCTIONS = 3
"""The number of junctions on a route."""
COMMAND_BEFORE = 15
"""A junction's command is given from this many metres before it."""
COMMAND_AFTER = 2
"""It is given until this many metres after it."""
LAST_STRETCH = 25
"""The goal is this many metres after the end of the last command."""
STOP_LINE = 3
"""A stop line is this many metres before its junction."""
LATERAL_ACCELERATION = 3
"""The acceleration, in m/s², that drivers allow themselves in bends."""
TRACK_STEP = 0.1
"""The metres between the points of `Route.track`."""
_COMMAND_OF_TURN = {-1: COMMANDS.index("left"), 0: COMMANDS.index("straight"), 1: COMMANDS.index("right")}


@dataclass(frozen=True)
class Junction:
    """One junction on a route, and what the route does there.

    Attributes:
        node: its place in the town's grid.
        direction: the direction, 0 to 3, in which the route enters it.
        entry: the distance along the route at which it is entered.
        exit: the distance at which it is left.
        command: the index of the command that the route gives.
        exits: the indices of all commands that could be followed here.
    """

    node: Node
    direction: int
    entry: float
    exit: float
    command: int
    exits: list[int]

    @property
    def start(self) -> float:
        """The distance along the route at which this junction's navigation command begins."""
        return self.entry - COMMAND_BEFORE

    @property
    def end(self) -> float:
        """The distance along the route at which this junction's navigation command ends."""
        return self.exit + COMMAND_AFTER

    @property
    def stop_line(self) -> float:
        """The distance along the route of this junction's stop line."""
        return self.entry - STOP_LINE


class Route:
    """A way through a town along the right-hand lanes, with a random turn at each of three junctions.

    Attributes:
        lanes: its straight and curved pieces, in order.
        starts: the distance at which each lane begins.
        roads: the distance at which each of its roads begins.
        junctions: those that it passes, in order.
        length: the distance of the goal.
    """

    def __init__(self, town: Town, rng: np.random.Generator, first: Road | None = None) -> None:
        """Choose a route that begins with the road `first`, or else in the middle of the town."""
        middle = (GRID // 2, GRID // 2)
        node, direction = first or (middle, town.exits(middle)[0])
        self.lanes: list[AbstractLane] = town.road(node, direction, LANE_WIDTH / 2)
        self.roads: dict[Road, float] = {(node, direction): 0}
        self.junctions: list[Junction] = []
        for _ in range(JUNCTIONS):
            node = neighbour(node, direction)
            turns = [turn for turn in (-1, 0, 1) if (direction + turn) % 4 in town.exits(node)]
            turn = int(rng.choice(turns))
            entry = float(sum(lane.length for lane in self.lanes))
            self.lanes += town.crossing(node, direction, turn, LANE_WIDTH / 2)
            leaving = entry + float(self.lanes[-1].length)
            commands = [_COMMAND_OF_TURN[t] for t in turns]
            self.junctions.append(
                Junction(node, direction % 4, entry, leaving, _COMMAND_OF_TURN[turn], commands)
            )
            direction += turn
            self.roads[node, direction % 4] = leaving
            self.lanes += town.road(node, direction, LANE_WIDTH / 2)
        self.starts = np.cumsum([0, *(lane.length for lane in self.lanes[:-1])]).tolist()
        self.length = self.junctions[-1].end + LAST_STRETCH

    @cached_property
    def track(self) -> np.ndarray:
        """The route's position and unit direction every `TRACK_STEP` metres, as [2, points] complex."""
        ends = [*self.starts, self.starts[-1] + self.lanes[-1].length]
        turns = (lane.heading_at(lane.length) - lane.heading_at(0) for lane in self.lanes)
        headings = np.cumsum([self.lanes[0].heading_at(0), *turns])
        directions = np.exp(1j * np.interp(np.arange(TRACK_STEP / 2, ends[-1], TRACK_STEP), ends, headings))
        points = complex(*self.point(0)) + TRACK_STEP * (directions.cumsum() - directions)
        return np.array([points, directions])

    def bend_speed(self, distance: float) -> float:
        """Return the greatest speed, in m/s, that the bends in the 8 metres after `distance` allow."""
        lanes = (self.lane_at(distance + ahead)[0] for ahead in (0, 4, 8))
        return math.sqrt(LATERAL_ACCELERATION * min(getattr(lane, "radius", math.inf) for lane in lanes))

    def lane_at(self, distance: float) -> tuple[AbstractLane, float]:
        """Return the lane that the route is on at `distance`, and the metres from that lane's start."""
        index = max(0, bisect_right(self.starts, distance) - 1)
        return self.lanes[index], distance - self.starts[index]

    def point(self, distance: float, right: float = 0) -> np.ndarray:
        """Return the position (x, y) at `distance` along the route, `right` metres from the lane's centre."""
        lane, along = self.lane_at(distance)
        return lane.position(along, right)

    def outline(self) -> np.ndarray:
        """Return the route's positions at every two metres, as [points, 2]."""
        return np.array([self.point(distance) for distance in np.arange(0, self.length, 2)])

    def locate(self, position: np.ndarray, near: float) -> tuple[float, float]:
        """Find how far along the route a position is, and how far to the right of the lane's centre.

        `near` is a distance to start the search from, such as the car's a moment ago.
        """
        for _ in range(2):  # The first answer may lie on the next lane.
            lane, along = self.lane_at(near)
            found, offset = lane.local_coordinates(position)
            near += found - along
        return near, offset

    def junction_at(self, distance: float) -> Junction | None:
        """Return the junction whose navigation command applies at `distance` along the route, or None."""
        return next((j for j in self.junctions if j.start <= distance < j.end), None)
