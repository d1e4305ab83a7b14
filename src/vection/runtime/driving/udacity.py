"""`vection drive --udacity`: the server that Udacity's simulator connects to.

The simulator asks for Engine.IO 4, but speaks an older dialect, which today's Socket.IO servers do not
answer: it opens a WebSocket at once, joins no namespace, and sends the pings itself. It sends one
`telemetry` event for each event that it gets. Numbers are strings, written and read in its locale.
"""

import base64
import json
import math
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync import server as websockets

from vection.core.console import VectionError, say, warn
from vection.core.tasks import MPH
from vection.core.verdicts import repeat_verdicts
from vection.runtime.driving.model import DrivingModel, steer_and_pedal
from vection.runtime.loading import load_policy

HOST = "127.0.0.1"

# Limits on what a client may send. The simulator's frames are 320×160, in about 20 kB.
MAX_MESSAGE_BYTES = 2**22
MAX_SIDE_PX = 4096

DEFAULT_SPEED_MPH = 10
"""The speed at which the car is held for a policy that only steers."""
TOP_SPEED_MPH = 100
STANDING_MPH = 1
"""At or below this speed the brake is not used, because it then acts as the simulator's reverse gear."""
PEDAL_GAIN = 0.25
"""The throttle for each mph by which the car is too slow."""

# The prefixes that mark the kinds of message in Engine.IO and Socket.IO.
OPEN = "0"
PING = "2"
PONG = "3"
EVENT = "42"

_BAD_TELEMETRY = (ValueError, TypeError, LookupError, OSError, RecursionError, Image.DecompressionBombError)


def serve(path: Path, port: int, speed: float | None) -> None:
    """Let the policy at `path` drive in Udacity's simulator, until the user interrupts it.

    With `speed`, in mph, the car is held at that speed, and the policy only steers.
    """
    if speed is not None and not 0 < speed <= TOP_SPEED_MPH:
        raise VectionError(f"--speed must be above 0 and at most {TOP_SPEED_MPH} mph, not {speed:g}")
    model = load_policy(path)
    say(f"Using {path} ({model.card['model']}, driving)")
    repeat_verdicts(model.card)
    if speed is None and "throttle" not in model.taught.outputs:
        speed = DEFAULT_SPEED_MPH
        say(f"It only steers, so the car is held at {speed} mph (--speed)")
    with listen(model, port, speed) as server:
        say(f"Listening on {HOST}:{server.socket.getsockname()[1]}. Choose Autonomous Mode; Ctrl+C stops.")
        server.serve_forever()


def listen(model: DrivingModel, port: int, speed: float | None) -> websockets.Server:
    """Open the WebSocket server on this machine's `port`, and return it without starting to serve."""

    def converse(simulator: websockets.ServerConnection) -> None:
        say("The simulator connected")
        with suppress(ConnectionClosed):
            _converse(simulator, model, speed)
        say("The simulator left")

    try:
        # A browser always names its page's origin, so no web page can connect.
        return websockets.serve(
            converse,
            HOST,
            port,
            origins=[None],
            ping_interval=None,
            close_timeout=1,
            max_size=MAX_MESSAGE_BYTES,
        )
    except OSError as error:
        raise VectionError(
            f"cannot listen on {HOST}:{port}: {error.strerror}. Is another driver still running?"
        ) from None


def _converse(simulator: websockets.ServerConnection, model: DrivingModel, speed: float | None) -> None:
    """Answer one simulator's pings and telemetry until it leaves. Bad telemetry gets zero controls."""
    simulator.send(OPEN + _compact({"sid": simulator.id.hex, "upgrades": []}))
    warned = False
    for message in simulator:
        if message == PING:
            simulator.send(PONG)
        elif isinstance(message, str) and message.startswith(EVENT):
            try:
                simulator.send(_answer(message, model, speed))
            except _BAD_TELEMETRY as error:
                if not warned:
                    warn(
                        f"some telemetry cannot be used, and gets no steering and no throttle: {error!r:.200}"
                    )
                warned = True
                simulator.send(_steer(0, 0))


def _answer(message: str, model: DrivingModel, wanted: float | None) -> str:
    """Run a driving policy on one telemetry event from Udacity's simulator, and return the reply.

    `wanted` is a speed to hold, in mph.
    """
    _, telemetry = json.loads(message.removeprefix(EVENT))
    if not telemetry:  # The user has taken over, by holding W or S.
        return EVENT + _compact(["manual", {}])
    logged = str(telemetry["speed"])
    mph = float(logged.replace(",", "."))
    controls = model(_frame(telemetry["image"]), mph * MPH, model.usual_command)
    steer, pedal = steer_and_pedal(controls)
    if wanted is not None and all(map(math.isfinite, controls)):
        pedal = min(max(PEDAL_GAIN * (wanted - mph), -1), 1)
    if mph <= STANDING_MPH:
        pedal = max(pedal, 0)
    return _steer(steer, pedal, decimal_mark="," if "," in logged else ".")


def _frame(text: str) -> np.ndarray:
    """Decode a JPEG in base 64 into [height, width, 3] RGB uint8."""
    image = Image.open(BytesIO(base64.b64decode(text)), formats=["JPEG"])
    if max(image.size) > MAX_SIDE_PX:
        raise VectionError(f"a frame may have at most {MAX_SIDE_PX} pixels a side")
    return np.asarray(image.convert("RGB"))


def _steer(steer: float, pedal: float, decimal_mark: str = ".") -> str:
    """Format the event that sets the controls. 0 has no decimal mark, so it is safe in every locale."""
    values = {"steering_angle": steer, "throttle": pedal}
    texts = {name: f"{round(value, 4):g}".replace(".", decimal_mark) for name, value in values.items()}
    return EVENT + _compact(["steer", texts])


def _compact(value: Any) -> str:
    """Format a value as JSON without spaces."""
    return json.dumps(value, separators=(",", ":"))
