"""The `detailed` style of synthetic scene."""

from collections import Counter

import numpy as np
import pytest

from vection.data.flow.datasets import generate
from vection.data.flow.synthetic.detailed import places, scene
from vection.data.flow.synthetic.detailed.details import details
from vection.data.flow.synthetic.full.sprites import cut_out, render
from vection.data.flow.synthetic.layers import shift
from vection.geometry.image.warping import sample_at
from vection.params.data import DataParams

pytestmark = pytest.mark.usefixtures("few_drawings")
EXTENT = np.array([160, 96])


def over_a_wall(seed, wall_flow):
    """The flow of the details alone, [pixels, 2], and the gaps in colour along it and along the wall's."""
    rng = np.random.default_rng(seed)
    grey = np.full((96, 160, 3), 128, np.uint8)
    wall = [cut_out(grey, np.full((96, 160), 255, np.uint8), np.zeros(2), shift(np.array(wall_flow)))]
    (first, second), flow = render(rng, wall + details(rng, EXTENT, wall), EXTENT)
    own = np.abs(flow - wall_flow).max(-1) > 1e-3
    gaps = (np.abs(sample_at(second, x) - first)[own] for x in (flow, 0 * flow + np.float32(wall_flow)))
    return flow[own], *gaps


def test_details_move_a_little_more_than_what_is_behind_them_and_as_their_flow_says():
    flow, along_own, along_wall = map(
        np.concatenate, zip(*(over_a_wall(n, (7, -4)) for n in range(10)), strict=True)
    )
    own_speed = np.linalg.norm(flow - (7, -4), axis=-1)
    assert 1.5 <= own_speed.min() < own_speed.max() <= 24
    assert np.nanmean(along_own) < 0.3 * np.nanmean(along_wall)


def test_in_a_stereo_pair_details_stay_in_their_rows_and_in_front():
    flow = np.concatenate([over_a_wall(seed, (-9, 0))[0] for seed in range(10)])
    assert np.abs(flow[:, 1]).max() < 1e-3
    assert flow[:, 0].max() < -9


def test_a_screen_scrolls_exactly_as_its_flow_says():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        (first, second), flow = render(rng, places.screen(rng, EXTENT, 20)[:1], EXTENT)
        assert first.std() > 10
        assert np.nanmax(np.abs(sample_at(second, flow) - first)) < 0.01


def test_most_yards_have_ground_that_is_quite_still():
    rngs = [np.random.default_rng(seed) for seed in range(20)]
    flows = [render(rng, places.yard(rng, EXTENT, 10), EXTENT)[1] for rng in rngs]
    assert 12 <= sum(np.median(np.abs(flow)) == 0 for flow in flows) < 20


@pytest.mark.parametrize("size", [(16, 16), (16, 300), (300, 16)])
def test_a_seed_decides_a_scene_of_any_shape(size):
    for seed in range(20):
        first, again = (scene.detailed_scene(seed, size, 40) for _ in range(2))
        np.testing.assert_equal(first, again)
        assert first["frame2"].shape == (*size, 3)
        assert np.isfinite(first["flow"]).all()


def test_the_styles_of_a_list_take_turns_in_each_split():
    options = {"scenes": 6, "size": (64, 96), "style": ["detailed", "rich", "detailed"]}
    rows = generate(DataParams(synthetic=options, validationShare=0.5), None)
    assert Counter((row["split"], row["style"]) for row in rows) == {
        ("train", "detailed"): 4,
        ("train", "rich"): 2,
        ("validation", "detailed"): 2,
        ("validation", "rich"): 1,
    }
