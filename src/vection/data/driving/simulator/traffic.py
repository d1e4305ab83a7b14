"""Other cars, parked cars and traffic lights, on every road at the route's junctions.

Each car follows a random route of its own, and exists only while it is near. As in `solids`, a
position or a direction is a complex number.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
from highway_env.road.lane import StraightLane
from highway_env.vehicle.kinematics import Vehicle

from vection.data.driving.simulator import solids
from vection.data.driving.simulator.junctions import GiveWay, Light, TrafficLights
from vection.data.driving.simulator.roads import JUNCTION, LANE_WIDTH, Node, Road, Town, neighbour
from vection.data.driving.simulator.routes import STOP_LINE, TRACK_STEP, Junction, Route
from vection.data.driving.simulator.solids import CAR_LENGTH, CAR_WIDTH, Placed

WITH_LIGHTS = 0.75
"""The share of junctions that have them."""
APPEAR, VANISH = 58, 66
"""Metres from the camera, beyond its sight."""
NEAR = 20
"""Metres before the line from which a car counts as waiting."""
CRUISE, ACCELERATION, BRAKING = (4.5, 7.5), 2.5, 7
MARGIN, HEADWAY = 1.5, 1.2
PAUSE_EVERY, PAUSE = 40, (3, 7)
"""Now and then, a car stops in its lane for some seconds."""
PARKED_OFFSET = (2.2, 3.2)
"""From the lane's centre to a parked car's. The nearest stand 0.7 m into the lane."""
BERTH = 1.1
"""The space to leave beside a parked car."""

_STRIDE = 30  # Points of a track between those at which a driver looks for other cars.
_LOOKS = np.arange(8) * _STRIDE
_CORRIDOR = 2.2  # Half the width in which another car's axis is in the way.


@dataclass(eq=False)
class Car:
    """
    Attributes:
        distance: of its middle, along its route.
        gap: metres from its front to the next car on its route.
        junction: the one that it is in, or comes to next.
    """

    route: Route
    distance: float
    length: float = CAR_LENGTH
    solid: np.ndarray = field(default_factory=lambda: np.empty(0, solids.FACE))
    cruise: float = 0
    speed: float = 0
    position: complex = 0
    direction: complex = 1
    gap: float = math.inf
    pause: float = 0
    junction: Junction | None = None

    def move_to(self, distance: float) -> None:
        self.distance = distance
        self.position, self.direction = self.route.track[:, self.index].tolist()
        self.junction = next((j for j in self.route.junctions if distance < j.exit), None)

    @property
    def index(self) -> int:
        """Its place in its route's track."""
        return max(0, round(self.distance / TRACK_STEP))

    @property
    def to_line(self) -> float:
        """Metres from its front to its junction's stop line; negative once past it."""
        return self.junction.stop_line - self.distance - self.length / 2 if self.junction else math.inf

    @property
    def stopping_distance(self) -> float:
        return self.speed**2 / (2 * BRAKING)


class Traffic:
    """
    Attributes:
        ego: the car with the camera, as the others see it.
        ran_red: whether it crossed a line at red in the last step.
    """

    def __init__(self, town: Town, route: Route, rng: np.random.Generator) -> None:
        self._town, self._rng = town, rng
        self.ego, self.ran_red = Car(route, 0, Vehicle.LENGTH), False
        self.ego.move_to(0)
        self.cars: list[Car] = []
        self.parked: list[Placed] = []
        self.controls: dict[Node, GiveWay | TrafficLights] = {}
        self._to_come: list[tuple[complex, Road, float]] = []
        self._to_pass: list[tuple[float, float]] = []  # Parked cars: where, and the berth needed.
        self._arms: list[tuple[Node, int, complex, complex]] = []  # With the lane's end and direction.

        roads: list[Road] = []
        for junction in route.junctions:
            node, arms = junction.node, [(way + 2) % 4 for way in town.exits(junction.node)]
            sides = [arm for arm in arms if arm != junction.direction]
            has_lights = rng.random() < WITH_LIGHTS
            self.controls[node] = TrafficLights(junction.direction, sides, rng) if has_lights else GiveWay()
            for arm in arms:
                end = complex(*town.centres[node]) + complex(-JUNCTION, LANE_WIDTH / 2) * 1j**arm
                self._arms.append((node, arm, end, 1j**arm))
                roads += [(neighbour(node, arm + 2), arm), (node, (arm + 2) % 4)]
        for road in dict.fromkeys(roads):
            self._populate(road)
        self._come_and_go()
        self._measure_gaps()

    def _populate(self, road: Road) -> None:
        rng, lanes = self._rng, self._town.road(*road, LANE_WIDTH / 2)
        length = sum(lane.length for lane in lanes)

        def pose(along: float, right: float) -> tuple[complex, complex]:
            for lane in lanes:
                if along <= lane.length:
                    break
                along -= lane.length
            return complex(*lane.position(along, right)), cmath.rect(1, lane.heading_at(along))

        for along in rng.uniform(5, length - 12, rng.integers(1, 3)).tolist():
            self._to_come.append((pose(along, 0)[0], road, along))
        if rng.random() < 0.6:
            along, offset = rng.uniform(16, length - 20), rng.uniform(*PARKED_OFFSET)
            self.parked.append((self._painted(), *pose(along, offset)))
            if road in self.ego.route.roads:
                clearance = offset - (CAR_WIDTH + Vehicle.WIDTH) / 2
                self._to_pass.append((self.ego.route.roads[road] + along, max(0, BERTH - clearance)))

    def _painted(self) -> np.ndarray:
        return solids.car(self._rng.uniform(20, 240, 3))

    def step(self, vehicle: Vehicle, distance: float, seconds: float) -> None:
        """Follow the ego's `vehicle`, now `distance` along its route, and move everything else on."""
        ego, was_before_line = self.ego, self.ego.to_line > 0
        ego.move_to(float(distance))
        ego.position, ego.direction = complex(*vehicle.position), cmath.rect(1, vehicle.heading)
        ego.speed = float(vehicle.speed)
        self.ran_red = was_before_line and ego.to_line <= 0 and self.light(ego) == Light.RED
        self._control_junctions(seconds)
        for car in self.cars:
            self._drive(car, seconds)
        self._come_and_go()
        self._measure_gaps()

    def _control_junctions(self, seconds: float) -> None:
        near = [(to_line, car) for car in (self.ego, *self.cars) if (to_line := car.to_line) < NEAR]
        near.sort(key=lambda pair: (pair[1] is not self.ego, pair[0]))  # Others give way to the ego.
        for node, control in self.controls.items():
            here = [
                (car.junction.direction, to_line < car.stopping_distance)
                for to_line, car in near
                if car.junction and car.junction.node == node
            ]
            control.step({arm for arm, inside in here if inside}, [arm for arm, _ in here], seconds)

    def _drive(self, car: Car, seconds: float) -> None:
        car.pause -= seconds
        if self._rng.random() < seconds / PAUSE_EVERY and car.to_line > NEAR:
            car.pause = self._rng.uniform(*PAUSE)
        room = self.room(car, car.stopping_distance)
        wanted = min(
            car.cruise * (car.pause <= 0), car.route.bend_speed(car.distance), (room - MARGIN) / HEADWAY
        )
        car.speed = max(0, car.speed - BRAKING * seconds, min(wanted, car.speed + ACCELERATION * seconds))
        car.move_to(car.distance + car.speed * seconds)

    def _come_and_go(self) -> None:
        here = self.ego.position
        self.cars = [
            c for c in self.cars if abs(c.position - here) < VANISH and c.distance < c.route.length + 12
        ]
        for coming in [coming for coming in self._to_come if abs(coming[0] - here) < APPEAR]:
            self._to_come.remove(coming)
            position, road, along = coming
            car = Car(Route(self._town, self._rng, road), along, solid=self._painted())
            car.cruise = self._rng.uniform(*CRUISE)
            car.move_to(along)
            beside = (other for other in (self.ego, *self.cars) if abs(other.position - position) < 11)
            if all((other.direction / car.direction).real < 0 for other in beside):
                self.cars.append(car)

    def _measure_gaps(self) -> None:
        """Every car looks along its own route for the rear, the middle and the front of every other."""
        cars = [self.ego, *self.cars]
        points, directions = np.stack([c.route.track.take(c.index + _LOOKS, 1, mode="clip") for c in cars], 1)
        bodies = np.array([c.position + c.direction * c.length * end for c in cars for end in (-0.5, 0, 0.5)])
        seen = (bodies - points[..., None]) * directions.conj()[..., None]  # [car, look, point of a body]
        ahead = seen.real + TRACK_STEP * _LOOKS[:, None]
        in_the_way = (
            (abs(seen.imag) < _CORRIDOR) & (abs(seen.real) < 0.7 * _STRIDE * TRACK_STEP) & (ahead > 0)
        )
        nearest = np.where(in_the_way, ahead, np.inf).min(1).reshape(len(cars), len(cars), 3).min(2)
        np.fill_diagonal(nearest, np.inf)
        for car, distance in zip(cars, nearest.min(1).tolist(), strict=True):
            car.gap = distance - car.length / 2

    def light(self, car: Car) -> Light:
        """What its junction shows it. Those away from the ego's route are always open."""
        if car.junction and car.junction.node in self.controls:
            return self.controls[car.junction.node].shows(car.junction.direction)
        return Light.GREEN

    def room(self, car: Car, stopping_distance: float) -> float:
        """Metres from its front to the next car, or to a line at which it must stop and can."""
        light, to_line = self.light(car), car.to_line
        must_stop = light != Light.GREEN and to_line > (stopping_distance if light == Light.AMBER else 0)
        return min(car.gap, to_line) if must_stop else car.gap

    def berth(self, distance: float) -> float:
        """How far left of the lane's centre to aim, `distance` along the ego's route, to pass parked cars."""
        shifts = (
            shift * min(1, (distance - at + 14) / 7, (at + 7 - distance) / 3) for at, shift in self._to_pass
        )
        return max((0, *shifts))

    def collided(self) -> bool:
        def outline(position: complex, direction: complex, size: tuple[float, float]) -> tuple:
            place = position - self.ego.position  # OpenCV works in float32.
            return (place.real, place.imag), size, math.degrees(cmath.phase(direction))

        own = outline(self.ego.position, self.ego.direction, (Vehicle.LENGTH, Vehicle.WIDTH))
        return any(
            cv2.rotatedRectangleIntersection(own, outline(position, direction, (CAR_LENGTH, CAR_WIDTH)))[0]
            for _, position, direction in self._vehicles()
            if abs(position - self.ego.position) < 6
        )

    def _vehicles(self) -> list[Placed]:
        return [(car.solid, car.position, car.direction) for car in self.cars] + self.parked

    def things(self) -> list[Placed]:
        """Everything to draw. A traffic light stands on the right, where its junction begins."""
        return self._vehicles() + [
            (solids.traffic_light(control.shows(arm)), end + 3.6j * direction, direction)
            for node, arm, end, direction in self._arms
            if isinstance(control := self.controls[node], TrafficLights)
        ]

    def stop_lines(self) -> Iterator[StraightLane]:
        for _, _, end, direction in self._arms:
            near, far = (end - (STOP_LINE - depth) * direction for depth in (0, 0.5))
            yield StraightLane((near.real, near.imag), (far.real, far.imag))
