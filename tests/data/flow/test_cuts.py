from itertools import pairwise

import cv2
import numpy as np
import pytest

from vection.data.flow.cuts import find_cuts, similarity
from vection.formats.images import read_image, shrink
from vection.formats.video import Video

from tests.support import picture


def shot(count, speed=2, seed=0):
    return [picture(64, 96, speed * index, seed=seed) for index in range(count)]


def cuts(frames):
    return find_cuts([similarity(*pair) for pair in pairwise(frames)])


def lit(frames, gains):
    return [cv2.convertScaleAbs(frame, alpha=gain) for frame, gain in zip(frames, gains, strict=True)]


def test_cuts_are_found():
    edited = shot(3) + shot(4, seed=1) + shot(1, seed=2)
    assert cuts(edited) == [2, 6]
    assert cuts([np.pad(frame, [(20, 20), (0, 0), (0, 0)]) for frame in edited]) == [2, 6]
    assert cuts(shot(3, 0) + shot(3, 0, seed=1)) == [2]


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param(shot(5, 30), id="fast"),
        pytest.param([picture(64, 96, right) for right in (0, 1, 2, 40, 41, 42)], id="jolt"),
        pytest.param(lit(shot(5), [1, 1, 3, 1, 1]), id="flash"),
        pytest.param(lit(shot(5), [1, 1, 255, 1, 1]), id="white flash"),
        pytest.param(lit(shot(7), [1, 0.6, 0.2, 0, 0.2, 0.6, 1]), id="fade"),
        pytest.param([picture(64, 96, seed=seed) for seed in range(5)], id="boiling"),
        pytest.param([picture(64, 96, seed=seed // 2) for seed in range(8)], id="boiling, each frame twice"),
    ],
)
def test_what_is_no_cut(frames):
    assert cuts(frames) == []


def test_real_footage_is_cut_only_where_it_is_joined(real):
    drive = [read_image(path) for path in sorted(real.glob("kitti_raw/*/*/image_02/data/*.jpg"))[:8]]
    junction = [read_image(path) for path in sorted(real.glob("kitti_footage/*.jpg"))[:4]]
    phone = [shrink(frame, 480) for frame in Video(real / "phone/ios9.mov")]
    assert cuts([cv2.resize(frame, (1242, 375)) for frame in junction + drive]) == [3]
    assert cuts(phone) == []
