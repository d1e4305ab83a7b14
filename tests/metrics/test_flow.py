import numpy as np
import pytest

from vection import flow_to_color
from vection.geometry.image.classical import dis
from vection.geometry.image.warping import sample_at
from vection.metrics.flow.scores import compare, measure, mismatch
from vection.metrics.scoring import summarise
from vection.metrics.tasks import headline

from tests.support import picture, uniform


def test_an_outlier_is_off_by_three_pixels_and_five_percent():
    truth = np.array([[[0, 0], [0, 0], [100, 0], [100, 0], [np.nan, np.nan], [2, 0]]])
    flow = np.array([[[3, 0], [0, 4], [104, 0], [106, 0], [9, 9], [np.nan, np.nan]]])
    line = compare(flow, truth)
    assert (line["epe"], line["fl"], line["holes"]) == ((3 + 4 + 4 + 6 + 2) / 5, 60, 1)


def test_epe_averages_images_and_fl_pools_pixels():
    lines = [
        compare(uniform(4, 0, 1, 1), uniform(0, 0, 1, 1)),
        compare(uniform(0, 0, 1, 3), uniform(0, 0, 1, 3)),
    ]
    assert summarise("flow", lines) == {"epe": 2, "fl": 25, "epeBySpeed": {"under10": 1}, "samples": 2}


def test_proxies_of_a_known_shift():
    def proxies(back):
        sample = {"frame1": picture(), "frame2": picture(right=4)}
        return measure(sample, {"flow": uniform(4, 0)}, lambda _: {"flow": uniform(back, 0)})

    assert (proxies(-4)["forwardBackward"], proxies(-4)["visible"]) == (0, 93.75)
    assert (proxies(-1)["forwardBackward"], proxies(-1)["visible"]) == (3, 0)


def test_colours_by_hand():
    flow = np.array([[[0, 0], [10, 0], [5, 0], [np.nan, 0]]])
    assert flow_to_color(flow, 10).tolist() == [[[255, 255, 255], [255, 0, 0], [255, 128, 128], [0, 0, 0]]]


def test_a_still_scene_is_drawn_nearly_white():
    assert flow_to_color(np.random.default_rng(0).normal(0, 0.05, (20, 20, 2))).min() > 235


@pytest.mark.parametrize("size", [(1, 1), (17, 23), (8, 900)])
def test_the_baseline_takes_any_size(size):
    assert dis({"frame1": picture(*size), "frame2": picture(*size)})["flow"].shape == (*size, 2)


@pytest.mark.parametrize("upright", [False, True])
def test_sampling_past_opencvs_limit(upright):
    ramp, flow = np.arange(40_000.0)[None], uniform(1.5, 0, 1, 40_000)
    found = sample_at(ramp.T, flow.swapaxes(0, 1)[..., ::-1]).T if upright else sample_at(ramp, flow)
    np.testing.assert_array_equal(found[0], [*ramp[0, :-2] + 1.5, 39_999, np.nan])


@pytest.mark.parametrize(("size", "move"), [((32, 2100), (3, 0)), ((2100, 32), (0, 3))])
def test_the_baseline_matches_a_long_strip_in_pieces(size, move):
    flow = dis({"frame1": picture(*size), "frame2": picture(*size, *move)})["flow"]
    assert flow.shape == (*size, 2)
    assert np.median(flow, (0, 1)) == pytest.approx(move, abs=0.3)


def test_mismatch_counts_what_leaves_the_frame_and_what_has_no_vector():
    first, second, flow = picture(96, 256), picture(96, 256, right=32), uniform(32, 0, 96, 256)
    assert mismatch(first, first, 0 * flow) == pytest.approx(0, abs=1e-3)
    assert mismatch(first, second, flow) == pytest.approx(100 * 32 / 256, abs=1.5)
    assert mismatch(first, second, flow, np.tile(np.arange(256) < 200, (96, 1))) < 0.1
    assert mismatch(first, second, 100 * flow) == mismatch(first, second, np.nan * flow) == 100


def test_a_place_that_two_pixels_claim_is_found_once():
    twice, flow = np.tile(picture(96, 128), (1, 2, 1)), uniform(0, 0, 96, 256)
    flow[:, 128:, 0] = -128
    assert mismatch(twice, twice, flow) == pytest.approx(50, abs=1)


def test_corrupting_a_flow_raises_mismatch_even_where_the_frames_are_noisy():
    rng = np.random.default_rng(0)
    sample = {"frame1": picture(96, 128), "frame2": picture(96, 128, right=2)}
    sample["frame2"][:, 32:] ^= rng.integers(16, size=(96, 96, 3), dtype=np.uint8)
    lines = []
    for start in (128, 96, 32):
        flow = uniform(2, 0, 96, 128)
        flow[:, start:] += 20
        lines.append(measure(sample, {"flow": flow}, lambda _: {"flow": uniform(-2, 0, 96, 128)}))
    assert lines[0]["mismatch"] < lines[1]["mismatch"] < lines[2]["mismatch"]
    assert headline("flow", lines[0]) == "mismatch"
