"""The rules that say who may enter a junction.

Only one arm may enter at a time, so nobody turns across oncoming traffic. An arm is named by the direction,
0 to 3, in which its cars enter. The `main` arm is the one by which the camera's car arrives.
"""

from enum import Enum

import numpy as np

Light = Enum("Light", ["RED", "AMBER", "GREEN"])

# How long each phase of the lights lasts. A pair is a range to draw from.
MAIN_GREEN_S = (6, 11)
SIDE_GREEN_S = (3, 5)
AMBER_S = 3
ALL_RED_S = 1
PATIENCE_S = 6
"""The lights wait this long for the junction to clear, and then give green to a car that is still in it."""


class GiveWay:
    """A junction without lights, where the first waiting car may go once no other arm's car is inside.

    The other arms are shown amber, which means "stop if you can". So entering is never an offence.
    """

    def __init__(self) -> None:
        self._open: int | None = None

    def shows(self, arm: int) -> Light:
        """Return a junction's signal for one approach road: green if its cars may enter, else amber."""
        return Light.GREEN if arm == self._open else Light.AMBER

    def step(self, inside: set[int], waiting: list[int], seconds: float) -> None:
        """Decide which of a junction's approach roads, its arms, may send a car in next.

        Args:
            inside: the arms that have a car in the junction.
            waiting: the arms that have a car near it, in order of priority.
            seconds: the time since the last step.
        """
        self._open = waiting[0] if waiting and inside <= {waiting[0]} else None


class TrafficLights:
    """A junction with lights, which give every second green to the main arm.

    Between two greens, all lights stay red until the junction is clear.
    """

    def __init__(self, main: int, sides: list[int], rng: np.random.Generator) -> None:
        """Start the lights at a random point of their cycle."""
        self._main = main
        self._sides = sides
        self._rng = rng
        self._arm = main
        self._light = Light.RED
        self._seconds_left = 0.0
        for _ in range(rng.integers(1, 60)):
            self.step(set(), [], 1)

    def shows(self, arm: int) -> Light:
        """Return the light that an arm sees now."""
        return self._light if arm == self._arm else Light.RED

    def step(self, inside: set[int], waiting: list[int], seconds: float) -> None:
        """Advance a junction's traffic lights by `seconds`, and switch them if their phase is over.

        The arguments are those of `GiveWay.step`.
        """
        self._seconds_left -= seconds
        if self._seconds_left > 0:
            return
        if self._light == Light.GREEN:
            self._light = Light.AMBER
            self._seconds_left = AMBER_S
        elif self._light == Light.AMBER:
            self._light = Light.RED
            self._seconds_left = ALL_RED_S
        elif not inside or self._seconds_left < -PATIENCE_S:
            self._arm = min(inside) if inside else self._next(waiting)
            self._light = Light.GREEN
            duration = MAIN_GREEN_S if self._arm == self._main else SIDE_GREEN_S
            self._seconds_left = self._rng.uniform(*duration)

    def _next(self, waiting: list[int]) -> int:
        """Choose which road into a junction gets green next: the main road and a side road take turns.

        A side road on which a car waits is preferred.
        """
        if self._arm != self._main:
            return self._main
        return next((arm for arm in waiting if arm != self._main), self._sides[0])
