import numpy as np
import pytest

from vection.data.augment.photometric import recolour
from vection.params.data import Augment


def test_a_seed_keeps_its_changes_while_blur_and_cutout_are_off():
    """The numbers are those of the version before either existed."""
    rng = np.random.default_rng(0)
    options = Augment(brightness=0.1, contrast=0.4, gamma=0.4, colour=0.3, noise=0.04)
    views = recolour([np.full((1, 2, 3), 100, np.uint8)] * 2, rng, options)
    assert np.ravel(views).tolist() == [92, 108, 141, 99, 90, 142, 94, 93, 145, 94, 93, 153]
    assert rng.integers(10**6) == 525617


def test_blur_softens_all_views_alike():
    edge, rng = np.zeros((8, 16, 3), np.uint8), np.random.default_rng(0)
    edge[:, 8:] = 200
    pairs = np.array([recolour([edge, edge], rng, Augment(blur=0.5)) for _ in range(200)])
    np.testing.assert_array_equal(pairs[:, 0], pairs[:, 1])
    spilt = pairs[:, 0, 0, 7, 0]
    assert 0.3 < (spilt > 0).mean() < 0.5  # A sigma under 0.3 spills nothing.
    assert spilt.max() == pytest.approx(73, abs=3)  # 200 · (1 - the centre tap of sigma 1.5) / 2.


def test_cutout_blacks_out_pixels_and_blocks():
    grey, rng = np.full((44, 100, 3), 100, np.uint8), np.random.default_rng(0)
    images = np.array([recolour([grey], rng, Augment(cutout=0.3))[0] for _ in range(400)])
    assert set(np.unique(images)) == {0, 100}
    black = images == 0
    assert black.mean() == pytest.approx(2 * 0.3 * 0.05, rel=0.2)
    assert black.any((1, 2, 3)).mean() == pytest.approx(1 - 0.7**2, abs=0.07)
    assert (black[:, :, 1:] & black[:, :, :-1]).sum() > 0.3 * black.sum()  # Single pixels would give 0.07.


def test_quick_noise_is_as_strong_and_depends_on_the_seed_alone():
    def noise(seed, quick=True):
        options = Augment.model_validate({"noise": 0.06, "quickNoise": quick})
        views = recolour([np.full((100, 100, 3), 128, np.uint8)] * 2, np.random.default_rng(seed), options)
        return np.array(views) - 128.0

    np.testing.assert_array_equal(noise(1), noise(1))
    assert noise(1).std((1, 2)) == pytest.approx(noise(1, False).std((1, 2)), rel=0.05)
    channels = np.concatenate([noise(1), noise(2)]).transpose(0, 3, 1, 2).reshape(12, -1)
    np.testing.assert_allclose(np.corrcoef(channels), np.eye(12), atol=0.05)
