"""Other cars, parked cars and traffic lights, on every road that meets one of the route's junctions.

Each car follows a random route of its own, and exists only while it is near. The car that carries the camera
is called the ego. As in `solids`, a position or a direction is a complex number.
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

LIGHTS_CHANCE = 0.75
"""The chance that a junction has traffic lights."""
APPEAR_M = 58
"""A car appears when the ego comes this near to its starting place, which is still out of sight."""
VANISH_M = 66
"""A car is removed once it is this far from the ego."""
WAITING_M = 20
"""A car that is this near to its stop line counts as waiting at the junction."""

# How the other cars drive. A pair is a range to draw from.
CRUISE_MPS = (4.5, 7.5)
ACCELERATION = 2.5  # In m/s².
BRAKING = 7  # In m/s².
MARGIN_M = 1.5  # They stop this far short of a car or a stop line.
HEADWAY_S = 1.2  # They stay this long from the place where they must stop.
PAUSE_EVERY_S = 40  # About this often, a car stops in its lane without a reason.
PAUSE_S = (3, 7)

PARKED_CHANCE = 0.6
"""The chance that one side of a road has a parked car."""
PARKED_OFFSET_M = (2.2, 3.2)
"""The range of a parked car's distance from the lane's centre. The nearest stand 0.7 m into the lane."""
BERTH_M = 1.1
"""The space that the expert leaves beside a parked car."""

_STRIDE = 30  # A driver looks for other cars at every so many points of its track, which is every 3 m.
_LOOKS = np.arange(8) * _STRIDE
_CORRIDOR_M = 2.2  # Another car is in the way if its axis is this near to the driver's track.


@dataclass(eq=False)
class Car:
    """A car that moves along a route, as the traffic sees it.

    Attributes:
        distance: how far along its route its middle is, in metres.
        solid: its faces, for drawing.
        cruise: its speed on a free road, in m/s.
        gap: the metres from its front to the next car on its route.
        pause: the seconds for which it will still stand in its lane, if positive.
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
        """Put the car at `distance` along its route, and update its pose and its next junction."""
        self.distance = distance
        self.position, self.direction = self.route.track[:, self.index].tolist()
        self.junction = next((j for j in self.route.junctions if distance < j.exit), None)

    @property
    def index(self) -> int:
        """The index of the sampled point of the route that is nearest to the car."""
        return max(0, round(self.distance / TRACK_STEP))

    @property
    def to_line(self) -> float:
        """The metres from the car's front to its next junction's stop line; negative once past it."""
        return self.junction.stop_line - self.distance - self.length / 2 if self.junction else math.inf

    @property
    def stopping_distance(self) -> float:
        """The metres that the car needs to stop from its present speed."""
        return self.speed**2 / (2 * BRAKING)


class Traffic:
    """The other cars and the junctions' rules around one route, simulated step by step.

    Attributes:
        ego: the car with the camera, as the others see it.
        ran_red: whether the ego crossed a stop line at red in the last step.
        cars: the other moving cars that are near enough to exist.
        parked: the parked cars.
        controls: the lights, or the rule of giving way, at each of the route's junctions.
    """

    def __init__(self, town: Town, route: Route, rng: np.random.Generator) -> None:
        """Set up a route's traffic: lights or give-way at each junction, and cars on the roads there."""
        self._town = town
        self._rng = rng
        self.ran_red = False
        self.ego = Car(route, 0, Vehicle.LENGTH)
        self.ego.move_to(0)
        self.cars: list[Car] = []
        self.parked: list[Placed] = []
        self.controls: dict[Node, GiveWay | TrafficLights] = {}
        # The cars that have not appeared yet: each one's position, road, and distance along that road.
        self._to_come: list[tuple[complex, Road, float]] = []
        # The parked cars on the ego's route: each one's distance, and how far left the ego must swerve.
        self._to_pass: list[tuple[float, float]] = []
        # The lanes into the junctions: each one's junction, arm, end and direction.
        self._arms: list[tuple[Node, int, complex, complex]] = []

        roads: list[Road] = []
        for junction in route.junctions:
            node = junction.node
            arms = [(way + 2) % 4 for way in town.exits(node)]
            sides = [arm for arm in arms if arm != junction.direction]
            has_lights = rng.random() < LIGHTS_CHANCE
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
        """Plan one or two moving cars for one side of a road, and perhaps park a car there."""
        rng = self._rng
        lanes = self._town.road(*road, LANE_WIDTH / 2)
        length = sum(lane.length for lane in lanes)

        def pose(along: float, right: float) -> tuple[complex, complex]:
            for lane in lanes:
                if along <= lane.length:
                    break
                along -= lane.length
            return complex(*lane.position(along, right)), cmath.rect(1, lane.heading_at(along))

        for along in rng.uniform(5, length - 12, rng.integers(1, 3)).tolist():
            self._to_come.append((pose(along, 0)[0], road, along))
        if rng.random() < PARKED_CHANCE:
            along = rng.uniform(16, length - 20)
            offset = rng.uniform(*PARKED_OFFSET_M)
            self.parked.append((self._painted(), *pose(along, offset)))
            if road in self.ego.route.roads:
                clearance = offset - (CAR_WIDTH + Vehicle.WIDTH) / 2
                self._to_pass.append((self.ego.route.roads[road] + along, max(0, BERTH_M - clearance)))

    def _painted(self) -> np.ndarray:
        """Build the faces of a car of a random colour."""
        return solids.car(self._rng.uniform(20, 240, 3))

    def step(self, vehicle: Vehicle, distance: float, seconds: float) -> None:
        """Advance the lights and the other cars by `seconds`, once the ego's `vehicle` is at `distance`."""
        ego = self.ego
        was_before_line = ego.to_line > 0
        ego.move_to(float(distance))
        ego.position = complex(*vehicle.position)
        ego.direction = cmath.rect(1, vehicle.heading)
        ego.speed = float(vehicle.speed)
        self.ran_red = was_before_line and ego.to_line <= 0 and self.light(ego) == Light.RED
        self._control_junctions(seconds)
        for car in self.cars:
            self._drive(car, seconds)
        self._come_and_go()
        self._measure_gaps()

    def _control_junctions(self, seconds: float) -> None:
        """Update each junction's lights or right of way, from the cars that wait there or cannot stop."""
        near = [car for car in (self.ego, *self.cars) if car.to_line < WAITING_M]
        near.sort(key=lambda car: (car is not self.ego, car.to_line))  # Others give way to the ego.
        for node, control in self.controls.items():
            inside = set()
            waiting = []
            for car in near:
                if car.junction and car.junction.node == node:
                    waiting.append(car.junction.direction)
                    if car.to_line < car.stopping_distance:
                        inside.add(car.junction.direction)
            control.step(inside, waiting, seconds)

    def _drive(self, car: Car, seconds: float) -> None:
        """Advance one traffic car by `seconds`, as fast as its cruising speed, bends and headway allow."""
        car.pause -= seconds
        if self._rng.random() < seconds / PAUSE_EVERY_S and car.to_line > WAITING_M:
            car.pause = self._rng.uniform(*PAUSE_S)
        room = self.room(car, car.stopping_distance)
        cruise = car.cruise if car.pause <= 0 else 0
        wanted = min(cruise, car.route.bend_speed(car.distance), (room - MARGIN_M) / HEADWAY_S)
        car.speed = max(0, car.speed - BRAKING * seconds, min(wanted, car.speed + ACCELERATION * seconds))
        car.move_to(car.distance + car.speed * seconds)

    def _come_and_go(self) -> None:
        """Add the traffic cars that the ego car approaches, and remove those far away or at their goal."""
        here = self.ego.position
        self.cars = [
            c for c in self.cars if abs(c.position - here) < VANISH_M and c.distance < c.route.length + 12
        ]
        for coming in [coming for coming in self._to_come if abs(coming[0] - here) < APPEAR_M]:
            self._to_come.remove(coming)
            position, road, along = coming
            car = Car(Route(self._town, self._rng, road), along, solid=self._painted())
            car.cruise = self._rng.uniform(*CRUISE_MPS)
            car.move_to(along)
            # It is dropped if it would appear close to a car that goes the same way.
            beside = (other for other in (self.ego, *self.cars) if abs(other.position - position) < 11)
            if all((other.direction / car.direction).real < 0 for other in beside):
                self.cars.append(car)

    def _measure_gaps(self) -> None:
        """Set each car's `gap`: the metres from its front to the next car along its route."""
        cars = [self.ego, *self.cars]
        points, directions = np.stack([c.route.track.take(c.index + _LOOKS, 1, mode="clip") for c in cars], 1)
        bodies = np.array([c.position + c.direction * c.length * end for c in cars for end in (-0.5, 0, 0.5)])
        seen = (bodies - points[..., None]) * directions.conj()[..., None]  # [car, look, point of a body]
        ahead = seen.real + TRACK_STEP * _LOOKS[:, None]
        in_the_way = (
            (abs(seen.imag) < _CORRIDOR_M) & (abs(seen.real) < 0.7 * _STRIDE * TRACK_STEP) & (ahead > 0)
        )
        nearest = np.where(in_the_way, ahead, np.inf).min(1).reshape(len(cars), len(cars), 3).min(2)
        np.fill_diagonal(nearest, np.inf)
        for car, distance in zip(cars, nearest.min(1).tolist(), strict=True):
            car.gap = distance - car.length / 2

    def light(self, car: Car) -> Light:
        """Return the light that a car's next junction shows it. Junctions off the ego's route are green."""
        if car.junction and car.junction.node in self.controls:
            return self.controls[car.junction.node].shows(car.junction.direction)
        return Light.GREEN

    def room(self, car: Car, stopping_distance: float) -> float:
        """Return the free metres ahead of a car: to the next car, or to a stop line that it must obey."""
        light = self.light(car)
        to_line = car.to_line
        must_stop = light != Light.GREEN and to_line > (stopping_distance if light == Light.AMBER else 0)
        return min(car.gap, to_line) if must_stop else car.gap

    def berth(self, distance: float) -> float:
        """Return how many metres the ego car should swerve left at `distance`, to pass parked cars."""
        # The swerve grows from 14 m to 7 m before a parked car, and fades from 4 m to 7 m after it.
        shifts = (
            shift * min(1, (distance - at + 14) / 7, (at + 7 - distance) / 3) for at, shift in self._to_pass
        )
        return max((0, *shifts))

    def collided(self) -> bool:
        """Tell whether the ego car has hit another car, moving or parked: their outlines overlap."""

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
        """List the shape, position and direction of every car but the ego car, moving or parked."""
        return [(car.solid, car.position, car.direction) for car in self.cars] + self.parked

    def things(self) -> list[Placed]:
        """List the solids to draw: the cars, and a traffic light to the right of each lane that has one."""
        things = self._vehicles()
        for node, arm, end, direction in self._arms:
            control = self.controls[node]
            if isinstance(control, TrafficLights):
                things.append((solids.traffic_light(control.shows(arm)), end + 3.6j * direction, direction))
        return things

    def stop_lines(self) -> Iterator[StraightLane]:
        """Yield each junction's stop lines, each as the half metre of lane on which it is painted."""
        for _, _, end, direction in self._arms:
            near, far = (end - (STOP_LINE - depth) * direction for depth in (0, 0.5))
            yield StraightLane((near.real, near.imag), (far.real, far.imag))
