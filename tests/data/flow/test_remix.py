from pathlib import Path

import cv2
import numpy as np
import pytest

from vection.data.flow.synthetic.remix import remix
from vection.formats.images import write_image
from vection.geometry.image.warping import sample_at

from tests.support import frames, picture, prepared, refused

SCENES = {"synthetic": {"scenes": 40, "size": [32, 48]}, "remixShare": 0.5}


@pytest.mark.parametrize("seed", range(6))
def test_the_flow_leads_from_the_first_frame_to_the_second(seed):
    scene = remix(
        seed, cv2.resize(picture(), (256, 192), interpolation=cv2.INTER_CUBIC), (64, 96), 12, (0, 0)
    )

    def left_over(flow):
        return np.nanmedian(np.abs(sample_at(scene["frame2"], flow) - scene["frame1"]))

    assert left_over(scene["flow"]) < 1.5
    assert left_over(scene["flow"] + 0.5) > 2 * left_over(scene["flow"])


def test_scenes_get_the_footages_speed_and_noise():
    rng = np.random.default_rng(0)
    for n in range(2):
        smooth = cv2.resize(picture(right=2 * n) // 2 + 64, (256, 192), interpolation=cv2.INTER_CUBIC)
        write_image(Path(f"clip/{n}.png"), (smooth + rng.normal(0, 6, (192, 256, 1))).astype(np.uint8))
    row = prepared("flow", "clip", **SCENES).row(1)
    assert (row["speed"], row["noise"]) == (pytest.approx(8, abs=0.5), pytest.approx(6, abs=1.5))
    assert row["colourNoise"] < 1


def test_a_picture_of_nothing_but_noise_lends_its_exposure_and_not_its_grain():
    dark = np.random.default_rng(0).normal(20, 3, (96, 128, 3)).astype(np.uint8)
    frames = [remix(seed, dark, (64, 96), 4, (3, 0))["frame1"] for seed in range(10)]
    assert np.mean(frames) == pytest.approx(18, abs=4)
    # The picture itself is flat once its grain is blurred away.
    assert np.median([cv2.blur(frame, (9, 9)).std() for frame in frames]) > 3


def test_only_training_frames_are_cut_up():
    frames("clip", 13)
    samples = prepared("flow", "clip", **SCENES)
    rows = samples.table.groupby(["source", "split"])
    assert set(rows.get_group(("remixed", "train"))["backdrop"]) == {f"{n}.png" for n in range(10)}
    assert set(samples.table["weight"]) == {0.5}
    assert samples.load(len(samples) - 1)["flow"].shape == (32, 48, 2)


def test_there_must_be_frames_to_cut_up():
    with refused("remixShare needs"):
        prepared("flow", "clip", format="synthetic", **SCENES)
