"""The simulator's light and weather, which change the picture but not the car's grip."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Weather:
    """One kind of weather, as its effects on the camera's picture.

    Attributes:
        light: the gain of red, green and blue.
        cloud: how grey the sky is, from 0 to 1.
        sight: the distance, in metres, at which the haze hides everything.
        drops: the number of streaks of rain in a frame.
    """

    name: str
    light: tuple[float, float, float] = (1, 1, 1)
    cloud: float = 0
    sight: float = 50
    drops: int = 0

    def lit(self, colours: np.ndarray) -> np.ndarray:
        """Return [..., 3] RGB colours as they look in this weather's light."""
        return colours * self.light

    def sky(self, blue: np.ndarray) -> np.ndarray:
        """Return the sky's RGB colour in this weather, given its colour `blue` on a clear day."""
        return self.lit(blue + self.cloud * (blue.mean() - blue))

    def haze(self, ahead: np.ndarray) -> np.ndarray:
        """Return how much haze fades an object `ahead` metres away into the sky's colour, from 0 to 1."""
        return np.minimum(ahead / self.sight, 1) ** 2


CLEAR = Weather("clear")
CLIMATES = {
    "clear": [CLEAR],
    "varied": [
        CLEAR,
        Weather("sunset", light=(0.9, 0.7, 0.55), cloud=0.6),
        Weather("mist", light=(0.95, 0.95, 0.95), cloud=0.9, sight=40),
        Weather("shower", light=(0.65, 0.68, 0.72), cloud=0.7, sight=46, drops=30),
    ],
    # Each goes beyond all of the above: in darkness and rain, or in haze.
    "unseen": [
        Weather("storm", light=(0.45, 0.48, 0.58), cloud=0.8, sight=42, drops=90),
        Weather("fog", light=(0.9, 0.85, 0.75), cloud=1, sight=32),
    ],
}


def draw_weather(climate: str, rng: np.random.Generator) -> Weather:
    """Choose a weather at random from the named set of weathers, `climate`."""
    return CLIMATES[climate][rng.integers(len(CLIMATES[climate]))]
