"""The styles of synthetic scene that a fixed camera sees: `fixed` and `traffic`."""

import numpy as np
import pytest

from vection.data.flow.synthetic import fixed_camera
from vection.data.flow.synthetic.full.sprites import cut_out, render
from vection.data.flow.synthetic.layers import shift
from vection.data.flow.synthetic.scenes import STILL
from vection.data.flow.synthetic.traffic import traffic_scene

both_styles = pytest.mark.parametrize("draw", [fixed_camera.fixed_camera_scene, traffic_scene])


def rectangle(grey, size, corner, move):
    return cut_out(np.full((*size, 3), grey, np.uint8), np.full(size, 255, np.uint8), np.array(corner), move)


def test_shade_goes_with_its_caster_and_the_ground_under_it_stays():
    ground = rectangle(200, (120, 160), (0.0, 0), STILL)
    caster = rectangle(255, (40, 40), (50.0, 40), shift(np.array([10, 0])))
    rng = np.random.default_rng(0)
    (first, second), flow = render(rng, [ground, fixed_camera.shade(rng, caster)], np.array([160, 120]))
    assert first.min() < 190
    assert np.abs(second[:, 10:].astype(int) - first[:, :-10]).max() <= 2
    assert not flow.any()


@both_styles
@pytest.mark.parametrize("size", [(16, 16), (16, 300), (96, 128)])
def test_a_seed_decides_a_scene_of_any_shape(draw, size):
    for seed in range(10):
        first, again = (draw(seed, size, 40) for _ in range(2))
        np.testing.assert_equal(first, again)
        assert first["frame2"].shape == (*size, 3)
        assert np.isfinite(first["flow"]).all()


@both_styles
def test_in_most_scenes_most_pixels_are_quite_still_and_some_move(draw):
    flows = [draw(seed, (96, 128), 40)["flow"] for seed in range(20)]
    assert 10 < sum(np.median(np.abs(flow)) == 0 and flow.any() for flow in flows) < 20
