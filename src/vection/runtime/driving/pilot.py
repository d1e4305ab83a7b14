"""A policy as a part of Donkeycar's vehicle loop."""

from os import PathLike

import numpy as np

from vection.core.console import warn
from vection.core.verdicts import repeat_verdicts
from vection.runtime.driving.model import steer_and_pedal
from vection.runtime.loading import load_policy

STOP = (0.0, 0.0)
"""No steering and no throttle. If a part returned None, Donkeycar would keep its last outputs."""


class Pilot:
    """A Donkeycar part that drives with an exported policy.

    Add it in place of Donkeycar's own autopilot:

        V.add(Pilot("outputs/export"), inputs=["cam/image_array"],
              outputs=["pilot/angle", "pilot/throttle"], run_condition="run_pilot")

    An optional second input is the speed in m/s (`enc/speed`), and a third is the route command.
    """

    def __init__(
        self, path: str | PathLike[str], *, device: str = "auto", threads: int | None = None
    ) -> None:
        """Load the policy. The arguments are those of `vection.load`."""
        self.model = load_policy(path, device, threads)
        self._warned = False
        repeat_verdicts(self.model.card)
        if "throttle" not in self.model.taught.outputs:
            warn(f"{path} only steers. Drive in Donkeycar's local_angle mode, with your own throttle.")

    def run(
        self, image: np.ndarray | None, speed: float | None = None, command: int | str | None = None
    ) -> tuple[float, float]:
        """Decide the steering and the throttle for one camera image. Donkeycar calls this in each loop.

        Returns:
            The angle, right positive, and the throttle, negative to brake. Each is from -1 to 1. Both are 0
            until the camera, and the odometer if the policy needs one, have given a value.
        """
        if image is None:
            return STOP
        uses_speed = self.model.taught.uses_speed
        if speed is None and uses_speed is not False and not self._warned:
            effect = "it is given 0, which may mislead it"
            if uses_speed:
                effect = "the car stands until it has one"
            warn(f"the policy got no speed, so {effect}. Is enc/speed the part's second input?")
            self._warned = True
        if speed is None and uses_speed:
            return STOP
        forward_speed = max(speed or 0, 0)  # Reversing counts as a speed of 0, as it did in training.
        command = self.model.usual_command if command is None else command
        return steer_and_pedal(self.model(image, forward_speed, command))
