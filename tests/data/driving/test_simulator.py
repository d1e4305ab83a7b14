import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from vection.data.driving.simulator import trials
from vection.data.driving.simulator.camera import ForwardCamera
from vection.data.driving.simulator.roads import Town
from vection.data.driving.simulator.routes import Route
from vection.driving.simulator import DrivingEnv


def test_it_is_a_gymnasium_environment():
    check_env(DrivingEnv(), skip_render_check=True)


def test_the_expert_arrives_and_driving_straight_does_not():
    figures = trials.trip_figures(trials.drive_routes(trials.by_expert, range(4)))
    assert (figures["inLaneRate"], set(figures["successByCommand"].values())) == (1, {1})
    trips = trials.drive_routes(trials.straight_ahead, range(4))
    assert [(trip.success, trip.departures) for trip in trips] == [(False, 1)] * 4


def test_brakes_do_not_reverse_and_standing_still_runs_out_of_time():
    [trip] = trials.drive_routes(lambda envs: {"steer": [0], "throttle": [0], "brake": [1]}, [0])
    assert trip.outcome == "ran out of time after 0% of the route"


def test_positive_steering_goes_right_in_the_image_too():
    env = DrivingEnv()
    env.reset(seed=0)
    for _ in range(6):
        seen, *_ = env.step(np.array([1, 0.5]))
    assert env.offset > 0
    env.reset(seed=0)
    grass = seen["image"][40, -1]  # The car keeps right, so the verge is nearer on that side.
    is_grass = (env.render()[45].astype(int) - grass).__abs__().sum(-1) < 12
    assert is_grass[100:].sum() > is_grass[:100].sum()


def test_the_image_does_not_give_the_route_away():
    town = Town(np.random.default_rng(0))
    routes = {
        route.junctions[0].command: route
        for route in (Route(town, np.random.default_rng(n)) for n in range(9))
    }
    assert len(routes) > 1
    views = []
    for route in routes.values():
        camera = ForwardCamera(town, route.outline(), np.random.default_rng(0))
        views.append(camera.view(route.point(route.junctions[0].start + 8), route.lanes[0].heading_at(0)))
    for view in views[1:]:
        assert np.abs(view.astype(int) - views[0]).mean() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_a_route_is_continuous_and_turns_as_commanded(seed):
    route = Route(Town(np.random.default_rng(seed)), np.random.default_rng(seed))
    np.testing.assert_allclose(np.linalg.norm(np.diff(route.outline(), axis=0), axis=1), 2, atol=0.02)
    assert len(route.junctions) >= 3
    for junction in route.junctions:
        before, after = (
            lane.heading_at(at) for lane, at in map(route.lane_at, (junction.start + 14, junction.end))
        )
        assert np.sin(after - before) == pytest.approx({1: -1, 2: 1, 3: 0}[junction.command], abs=1e-6)
