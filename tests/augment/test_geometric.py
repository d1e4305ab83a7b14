import numpy as np
import pytest

from vection.data.flow.examples import example
from vection.geometry.image.warping import sample_at

from tests.support import params, picture, uniform

WILD = {"crop": [32, 40], "flip": [0.5, 0.5], "zoom": [0.8, 2], "rotate": 30, "relative": 0.1}


def augmented(sample, options, seed=0):
    return example(sample, np.random.default_rng(seed), params(changes={"augment": options}))


def shifted(height=96, width=96):
    frames = {"frame1": picture(height, width), "frame2": picture(height, width, 3, -2)}
    return frames | {"flow": uniform(3, -2, height, width)}


@pytest.mark.parametrize("seed", range(8))
def test_truth_still_leads_to_the_second_frame(seed):
    found = augmented(shifted(), WILD, seed)

    def mismatch(flow):
        return np.nanmedian(np.abs(sample_at(found["frame2"], flow) - found["frame1"]))

    assert mismatch(found["flow"]) < 8 < mismatch(found["flow"] + 1)


def test_sparse_truth_stays_sparse_and_exact():
    sample = shifted()
    sample["flow"][np.random.default_rng(0).random((96, 96)) > 0.2] = np.nan
    flow = augmented(sample, {"crop": [64, 64], "zoom": [2, 2]})["flow"]
    known = ~np.isnan(flow[..., 0])
    assert known.mean() == pytest.approx(0.2, abs=0.05)
    np.testing.assert_allclose(flow[known] - (6, -4), 0, atol=1e-4)


def test_a_small_sample_is_padded_with_invalid_pixels():
    found = augmented(shifted(17, 23), {"crop": [32, 40]})
    assert (~np.isnan(found["flow"][..., 0])).sum() == found["usable1"].sum() == 17 * 23


def test_the_clean_frames_have_no_photometric_change():
    found = augmented(shifted(), {"crop": [96, 96], "brightness": 0.3, "noise": 0.1})
    assert (found["clean1"] == picture(96, 96)).all()
    assert (found["frame1"] != found["clean1"]).mean() > 0.5


def test_a_crop_that_must_fit_is_never_padded_by_zooming_out():
    options = {"crop": [32, 48], "zoom": [0.1, 0.2]}
    assert np.isfinite(augmented(shifted(), options)["flow"]).mean() < 0.5
    flow = augmented(shifted(), options | {"fit": True})["flow"]
    np.testing.assert_allclose(flow, uniform(1.5, -1, 32, 48), atol=1e-5)


def test_most_zoomed_samples_are_stretched_and_still_fit():
    options = {"crop": [90, 90], "zoom": [1, 1], "zoomChance": 0.5, "stretch": 0.139, "fit": True}
    sample, run, rng = shifted(), params(changes={"augment": options}), np.random.default_rng(0)
    flows = np.array([example(sample, rng, run, ["flow"])["flow"][::89, ::89] for _ in range(3000)])
    assert np.isfinite(flows).all()
    zooms = flows[:, 0, 0] / (3, -2)
    assert (zooms.min(), zooms.max()) == pytest.approx((90 / 96, 2**0.2), abs=0.01)
    assert (zooms != 1).any(1).mean() == pytest.approx(0.5 * 0.8, abs=0.03)
    assert abs(np.corrcoef(zooms.T)[0, 1]) < 0.2


def test_erasing_hides_boxes_of_the_second_frame_alone():
    sample, sides = shifted(400, 400), []
    for seed in range(60):
        found = augmented(sample, {"crop": [200, 200], "zoom": [0.5, 0.5], "erase": 0.5}, seed)
        assert (found["frame1"] == found["clean1"]).all() and np.isfinite(found["flow"]).all()
        erased = (found["frame2"] != found["clean2"]).any(-1)
        assert np.abs(found["frame2"][erased] - found["clean2"].mean((0, 1))).max(initial=0) <= 0.5
        sides += [erased.sum() ** 0.5] * bool(erased.any())
    assert len(sides) == pytest.approx(30, abs=8)
    assert 35 < np.median(sides) < 50  # One or two boxes of about 75 pixels a side, at half size.


def test_a_seed_keeps_its_example_while_stretching_and_erasing_are_off():
    """The numbers are those of the version before either existed."""
    rng = np.random.default_rng(0)
    found = example(shifted(), rng, params(changes={"augment": WILD}))
    assert found["flow"][5, 7] == pytest.approx((3.015, -0.384), abs=1e-3)
    assert rng.integers(10**6) == 804989
