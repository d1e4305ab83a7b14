"""The scripted driver that policies learn to imitate. It knows the route, which a policy does not.

It has no memory, and does not read other cars' speeds. So one frame shows nearly all that it acts on.
"""

import math

from vection.data.driving.simulator.environment import MAX_STEERING, DrivingEnv

CRUISE_MPS = 8
"""Its speed on a straight, free road."""
PEDAL_GAIN = 0.4
"""The throttle or brake that it gives for each m/s by which its speed is wrong."""
MARGIN_M = 3
"""It stops this far short of a car or a stop line."""
HEADWAY_S = 2
"""It slows down so as to stay this many seconds from the place where it must stop."""
FIRM_BRAKING = 3.5
"""In m/s². It drives on through an amber light if stopping would take more."""


def expert(env: DrivingEnv, speed: float | None = None) -> dict[str, float]:
    """Compute the expert's `steer`, `throttle` and `brake` for the car as it is, or as if it had `speed`."""
    speed = env.car.speed if speed is None else speed
    wanted = min(CRUISE_MPS, env.route.bend_speed(env.distance))
    if env.traffic:
        room = env.traffic.room(env.traffic.ego, stopping_distance=speed**2 / (2 * FIRM_BRAKING))
        wanted = min(wanted, (room - MARGIN_M) / HEADWAY_S)
    pedal = PEDAL_GAIN * (wanted - speed)
    return {
        "steer": min(max(_pure_pursuit(env, speed), -1), 1),
        "throttle": min(max(pedal, 0), 1),
        "brake": min(max(-pedal, 0), 1),
    }


def _pure_pursuit(env: DrivingEnv, speed: float) -> float:
    """Compute the steering that puts the car on an arc through a point a little way along the route."""
    car = env.car
    ahead = env.distance + 2 + 0.25 * speed  # It aims 2 m and a quarter of a second ahead.
    to_the_right = -env.traffic.berth(ahead) if env.traffic else 0
    x, y = env.route.point(ahead, to_the_right) - car.position
    bearing = math.atan2(y, x) - car.heading
    # highway-env's car turns about its middle, which travels at a slip angle to its heading.
    slip = math.atan2(car.LENGTH * math.sin(bearing), math.hypot(x, y) + car.LENGTH * math.cos(bearing))
    return math.atan(2 * math.tan(slip)) / MAX_STEERING
