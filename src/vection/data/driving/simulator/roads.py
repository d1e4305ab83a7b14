"""Random towns: junctions on a jittered grid, joined by two-way roads with S-bends.

A town is laid out before any route through it is chosen, so its look cannot reveal the route to a policy.
All lengths are in metres.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from highway_env.road.lane import AbstractLane, CircularLane, StraightLane

LANE_WIDTH = 4
JUNCTION = 10
"""The distance from a junction's centre to where its roads begin."""
GRID = 11
"""The number of junctions along each side of the town."""
SPACING = 84
"""The mean distance between neighbouring junctions."""
JITTER = 7
"""A junction lies up to this far from its point of the grid, along each axis."""
RADII = (18, 45)
"""The range of a bend's radius."""
LEAD = 5
"""Roads run straight for at least this far from a junction."""

Node = tuple[int, int]
"""A junction: its column and row in the grid."""
Road = tuple[Node, int]
"""One side of a road: the junction that it leaves, and its direction."""
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
"""The step in the grid for each direction. A direction counts quarter turns to the right."""


def neighbour(node: Node, direction: int) -> Node:
    """Return the junction that is one step from `node` in this direction."""
    return node[0] + STEPS[direction % 4][0], node[1] + STEPS[direction % 4][1]


class Town:
    """A random network of roads, in which some junctions lack one of their four roads.

    Attributes:
        centres: each junction's position, (x, y).
    """

    def __init__(self, rng: np.random.Generator) -> None:
        nodes: list[Node] = list(product(range(GRID), range(GRID)))
        self.centres = {node: np.array(node) * SPACING + rng.uniform(-JITTER, JITTER, 2) for node in nodes}
        pairs = [(node, neighbour(node, way)) for node in nodes for way in (0, 1)]
        self._radii = {frozenset(pair): rng.uniform(*RADII) for pair in pairs if pair[1] in self.centres}
        whole = set(nodes)  # A junction loses at most one road, and so keeps three or four.
        for pair in (pairs[i] for i in rng.permutation(len(pairs))[: len(pairs) // 4]):
            if whole.issuperset(pair):
                whole.difference_update(pair)
                del self._radii[frozenset(pair)]

    def exits(self, node: Node) -> list[int]:
        """List the directions, 0 to 3, in which a road leaves a junction."""
        return [way for way in range(4) if frozenset((node, neighbour(node, way))) in self._radii]

    def road(self, node: Node, direction: int, offset: float) -> list[AbstractLane]:
        """Build the lanes from a junction to the next, `offset` metres to the right of the road's middle.

        They are a straight, two opposite arcs that make up for the junctions' jitter, and another straight.
        """
        other = neighbour(node, direction)
        forward = np.array(STEPS[direction % 4])
        right = np.array(STEPS[(direction + 1) % 4])
        span = self.centres[other] - self.centres[node]
        ahead = span @ forward - 2 * JUNCTION
        aside = span @ right
        max_radius = ((ahead - 2 * LEAD) ** 2 + aside**2) / (4 * abs(aside))
        radius = min(self._radii[frozenset((node, other))], max_radius)
        angle = np.arccos(1 - abs(aside) / (2 * radius))
        straight = ahead / 2 - radius * np.sin(angle)
        turn = np.sign(aside) * angle
        pieces = [(straight, 0), (radius * angle, turn), (radius * angle, -turn), (straight, 0)]
        return list(_lanes(self.centres[node] + JUNCTION * forward, direction, pieces, offset))

    def crossing(self, node: Node, direction: int, turn: int, offset: float) -> list[AbstractLane]:
        """Build the lane through a junction that is entered in `direction`. `turn` is -1 (left), 0 or 1."""
        start = self.centres[node] - JUNCTION * np.array(STEPS[direction % 4])
        length = JUNCTION * (np.pi / 2 if turn else 2)
        return list(_lanes(start, direction, [(length, turn * np.pi / 2)], offset))


def _lanes(
    start: np.ndarray, direction: int, pieces: list[tuple[float, float]], offset: float
) -> Iterator[AbstractLane]:
    """Yield connected lanes that run `offset` metres to the right of a road's middle line.

    That line begins at `start`, in `direction`. Each of its `pieces` is a length, and a turn in radians.
    """
    heading = direction * np.pi / 2
    position = start + offset * np.array([-np.sin(heading), np.cos(heading)])
    for length, turn in pieces:
        forward = np.array([np.cos(heading), np.sin(heading)])
        if turn:
            radius = length / turn - offset
            phase = heading - np.sign(turn) * np.pi / 2
            centre = position + radius * np.array([-forward[1], forward[0]])
            lane = CircularLane(centre, abs(radius), phase, phase + turn, clockwise=turn > 0)
        else:
            lane = StraightLane(position, position + length * forward)
        yield lane
        position = lane.position(lane.length, 0)
        heading += turn
