"""The driver to imitate. It knows the route, which a policy does not."""

import math

from vection.driving.simulator.environment import MAX_STEERING, DrivingEnv

CRUISE = 8
SIDEWAYS = 3
"""The acceleration, in m/s², that it allows itself in bends."""
PEDAL_GAIN = 0.4


def expert(env: DrivingEnv) -> dict[str, float]:
    """Pure pursuit: steer onto the arc through a point a little way along the route."""
    car, route = env.car, env.route
    x, y = route.point(env.distance + 2 + 0.25 * car.speed) - car.position
    bearing = math.atan2(y, x) - car.heading
    # highway-env's car turns about its middle, which travels at a slip angle to its heading.
    slip = math.atan2(car.LENGTH * math.sin(bearing), math.hypot(x, y) + car.LENGTH * math.cos(bearing))
    steer = math.atan(2 * math.tan(slip)) / MAX_STEERING

    radius = min(getattr(route.lane_at(env.distance + ahead)[0], "radius", math.inf) for ahead in (0, 4, 8))
    pedal = PEDAL_GAIN * (min(CRUISE, math.sqrt(SIDEWAYS * radius)) - car.speed)
    return {
        "steer": min(max(steer, -1), 1),
        "throttle": min(max(pedal, 0), 1),
        "brake": min(max(-pedal, 0), 1),
    }
