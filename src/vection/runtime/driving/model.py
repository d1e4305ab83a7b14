"""Running an exported driving policy as a Python callable.

An input may be left out if the model's card shows that the policy does not need it.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

from vection.core.console import VectionError, warn
from vection.core.tasks import COMMANDS, DRIVING
from vection.runtime.model import Model


class _Controls(NamedTuple):
    """Steering, throttle and brake as a named tuple, which `Controls` extends with another attribute."""

    steer: float
    throttle: float
    brake: float


class Controls(_Controls):
    """A driving policy's decision, which unpacks as `steer, throttle, brake`.

    Attributes:
        steer: from -1 to 1, right positive.
        throttle: from 0 to 1.
        brake: from 0 to 1.
        predicted_speed: in m/s, as the image alone suggests; None if the policy did not learn that.
    """

    predicted_speed: float | None = None


class Taught(NamedTuple):
    """What a policy was trained on. The defaults are for a card that does not say, and allow everything.

    Attributes:
        commands: the route commands that its training data had.
        outputs: the outputs that it learnt to predict.
        uses_speed: whether its training data had speeds; None if that is unknown.
    """

    commands: tuple[str, ...] = COMMANDS
    outputs: tuple[str, ...] = (*DRIVING.outputs, *DRIVING.optional)
    uses_speed: bool | None = None


class DrivingModel(Model):
    """A driving policy: call it with a camera image, the speed and a route command to get the controls."""

    @cached_property
    def taught(self) -> Taught:
        """The commands, outputs and use of speed that the model's card says it was trained on."""
        if "taught" not in self.card:
            return Taught()
        try:
            stated = self.card["taught"]
            commands = tuple(name for name in COMMANDS if name in stated["commands"])
            return Taught(commands, tuple(stated["outputs"]), bool(stated["usesSpeed"]))
        except (KeyError, TypeError):
            raise VectionError(f"{self.path} has a damaged model card. Export it again.") from None

    @cached_property
    def _warned_of(self) -> set[str]:
        """The route commands that the policy was not trained on, and that it has already warned about."""
        return set()

    @property
    def usual_command(self) -> str:
        """The command for a car without a route: `follow`, unless the policy knows only others."""
        return (self.taught.commands or COMMANDS)[0]

    def __call__(self, image: Any, speed: Any = None, command: Any = None) -> Controls:
        """Decide the controls for one camera image.

        Args:
            image: [height, width, 3] RGB, of any size.
            speed: in m/s. It is optional if the policy was trained without speeds.
            command: `follow`, `left`, `right` or `straight`, or its index from 0 to 3. It is optional if
                the policy knows only one.
        """
        if speed is None and self.taught.uses_speed is not False:
            raise VectionError(f"{self.path} may depend on the speed. Pass speed, in m/s.")
        if command is None and len(self.taught.commands) > 1:
            raise VectionError(f"{self.path} needs a command: {', '.join(self.taught.commands)}")
        command = self.usual_command if command is None else command
        inputs = {"image": image, "speed": 0 if speed is None else speed, "command": command}
        outputs = self._predict(inputs, self.session.outputs)
        self._warn_if_untaught(command if isinstance(command, str) else COMMANDS[int(command)])
        controls = Controls(*(float(outputs[name]) for name in DRIVING.outputs))
        if "predicted_speed" in outputs and "predicted_speed" in self.taught.outputs:
            controls.predicted_speed = float(outputs["predicted_speed"])
        return controls

    def _warn_if_untaught(self, command: str) -> None:
        """Warn if the policy was never trained on a route command, once for each such command."""
        if command not in self.taught.commands and command not in self._warned_of:
            self._warned_of.add(command)
            known = ", ".join(self.taught.commands) or "no command"
            warn(f'{self.path} was never taught "{command}", so every control is 0. It knows {known}.')


def steer_and_pedal(controls: Controls) -> tuple[float, float]:
    """Convert controls to steering and one pedal, which is negative to brake.

    Both are from -1 to 1. Both are 0 if any control is not finite.
    """
    if not all(map(math.isfinite, controls)):
        return 0.0, 0.0
    return min(max(controls.steer, -1.0), 1.0), min(max(controls.throttle - controls.brake, -1.0), 1.0)
