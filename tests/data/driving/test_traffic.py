import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from vection.data.driving.simulator import solids, trials
from vection.data.driving.simulator.camera import ForwardCamera
from vection.data.driving.simulator.environment import Failure, as_action
from vection.data.driving.simulator.expert import expert
from vection.data.driving.simulator.junctions import GiveWay, Light, TrafficLights
from vection.data.driving.simulator.roads import Town
from vection.data.driving.simulator.traffic import Car
from vection.data.driving.simulator.weather import CLIMATES
from vection.driving.simulator import DrivingEnv

from tests.support import prepared, refused


class Fixed(TrafficLights):
    def __init__(self, light):
        self.shows, self.step = lambda arm: light, lambda *arguments: None


def deserted(light=Light.GREEN):
    """A town with traffic's rules but no other car, whose first junction always shows `light`."""
    env = DrivingEnv(traffic=True)
    env.begin(0)
    for things in (env.traffic.cars, env.traffic.parked, env.traffic._to_come, env.traffic._to_pass):
        things.clear()
    show(env, light)
    return env


def show(env, light):
    env.traffic.controls[env.route.junctions[0].node] = Fixed(light)


def drive(env, seconds, **overrides):
    for _ in range(10 * seconds):
        env.advance(as_action(expert(env) | overrides))
        if env.failure:
            break
    return env.failure


def test_it_is_a_gymnasium_environment():
    check_env(DrivingEnv(traffic=True, weather="unseen"), skip_render_check=True)
    with refused("weather must be one of clear, varied, unseen"):
        DrivingEnv(weather="snow")


def test_the_expert_arrives_and_never_braking_does_not():
    figures = trials.traffic_figures(trials.drive_routes(trials.by_expert, range(3), "traffic"))
    assert figures["successRate"] == 1
    figures = trials.traffic_figures(trials.drive_routes(trials.never_braking, range(6), "traffic"))
    assert figures["collisionRate"] + figures["redLightRate"] > 0.5


def test_the_expert_waits_at_red_and_then_pulls_away():
    env = deserted(Light.RED)
    assert drive(env, 20) is None
    assert (env.traffic.ego.to_line, env.car.speed) == pytest.approx((3, 0), abs=0.1)
    show(env, Light.GREEN)
    assert drive(env, 3) is None and env.traffic.ego.to_line < -5


@pytest.mark.parametrize(("light", "failure"), [(Light.RED, Failure.RED_LIGHT), (Light.AMBER, None)])
def test_crossing_the_line_fails_only_at_red(light, failure):
    env = deserted(light)
    assert drive(env, 10, brake=0) == failure
    assert env.traffic.ego.to_line < 0


@pytest.mark.parametrize(
    ("overrides", "failure", "gap"), [({}, None, 3), ({"brake": 0}, Failure.COLLISION, -0.4)]
)
def test_a_car_that_stands_in_the_lane(overrides, failure, gap):
    env = deserted()
    env.traffic.cars.append(Car(env.route, 40))
    assert drive(env, 15, **overrides) == failure
    assert 40 - env.distance - (5 + 4.4) / 2 == pytest.approx(gap, abs=0.45)


@pytest.mark.parametrize(
    ("right", "turn", "hit"), [(1.85, 1, True), (1.95, 1, False), (3.1, 1j, True), (3.3, 1j, False)]
)
def test_cars_collide_as_rectangles(right, turn, hit):
    traffic = deserted().traffic
    traffic.ego.direction = direction = np.exp(0.5j)
    traffic.parked.append((None, traffic.ego.position + right * 1j * direction, turn * direction))
    assert traffic.collided() == hit


def test_one_arm_has_a_junction_at_a_time():
    lights, shown = TrafficLights(0, [1, 2], np.random.default_rng(0)), []
    for _ in range(200):
        lights.step(set(), [2], 0.5)
        shown.append([lights.shows(arm) for arm in range(3)])
    assert all(moment.count(Light.RED) >= 2 for moment in shown)
    main = "".join(moment[0].name[0] for moment in shown)
    assert "G" + "A" * 6 + "R" in main and "GR" not in main
    assert Light.GREEN in [moment[2] for moment in shown]

    unlit = GiveWay()
    for inside, light in (({1}, Light.AMBER), (set(), Light.GREEN)):
        unlit.step(inside, [0, 1], 0.1)
        assert (unlit.shows(0), unlit.shows(1)) == (light, Light.AMBER)


def test_things_stand_upright_in_perspective():
    origin = np.zeros(2)
    camera = ForwardCamera(Town(np.random.default_rng(0)), origin[None], np.random.default_rng(0))

    def view(*things):
        return camera.view(origin, 0, things).astype(int)

    # The focal length is 84 px, and the camera is 2.2 m up. The car's rear is 1.8 m wide, and 10 m away.
    car = solids.car(np.array([255, 0, 255]))
    rows, columns = np.nonzero((view((car, 12.2, 1)) != view()).any(-1))
    assert (columns.min(), columns.max()) == pytest.approx((99.5 - 7.6, 99.5 + 7.6), abs=1.5)
    assert (rows.min(), rows.max()) == pytest.approx((15.5 + 84 * 0.7 / 13, 15.5 + 84 * 2.2 / 10.1), abs=1.5)
    assert (view((car, -12.2, 1)) == view()).all()

    def reds(direction):
        return (
            abs(view((solids.traffic_light(Light.RED), 10 + 3j, direction)) - (255, 30, 20)).max(-1) < 15
        ).sum()

    assert 30 < reds(1) < 64 and reds(-1) == 0  # 0.8 m is 6.7 px. From behind, it shows nothing.


def test_unseen_weather_is_never_recorded_and_changes_only_the_picture():
    assert not {weather.name for weather in CLIMATES["unseen"]} & {
        weather.name for weather in CLIMATES["varied"]
    }
    envs = [trials.CONDITIONS[name]() for name in ("traffic", "unseenWeather")]
    for env in envs:
        env.begin(1)
        drive(env, 8)
    seen, unseen = ([car.position for car in (env.traffic.ego, *env.traffic.cars)] for env in envs)
    assert seen == unseen and len(seen) > 1
    assert np.abs(envs[0].render().astype(int) - envs[1].render()).mean() > 5


def test_recordings_show_pulling_away_wherever_the_road_is_free():
    manifest = prepared(
        "driving", ".", format="synthetic", validationShare=0, synthetic={"routes": 1, "traffic": True}
    )
    table = manifest.table
    pretended = table[(table["measuredSpeed"] > 7) & (table["speed"] < 2)]
    assert len(pretended) and pretended["throttle"].median() == 1
    assert manifest.load(pretended.index[0])["measuredSpeed"] > 7
    assert table["brake"].max() > 0.5
