import threading
from itertools import count, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest

import vection
from vection.core.overlapping import overlapped
from vection.formats.video import Video

from tests.support import clip, frames, picture, refused


@pytest.fixture(scope="module")
def model():
    return vection.load(max_side=48)


@pytest.mark.parametrize("depth", [lambda image: image, lambda image: 7000 + image[..., 0].astype(np.uint16)])
def test_each_step_is_what_its_pair_gives(model, depth):
    shown = [depth(picture(right=right)) for right in (0, 1, 4)]
    for step, pair in zip(model.stream(shown), pairwise(shown), strict=True):
        assert (step.frame.shape, step.next_frame.dtype) == ((48, 64, 3), np.uint8)
        step.frame[:] = 0  # As a caller who draws on it does.
        np.testing.assert_array_equal(step.flow, model(*pair))
        np.testing.assert_array_equal(step.confidence, model.estimate(*pair)[1])
        assert 0 <= step.confidence.min() <= step.confidence.max() <= 1


def test_an_endless_camera_that_fills_one_buffer_is_not_read_ahead(model):
    buffer, taken = picture(), count()

    def camera():
        while True:
            buffer[:] = picture(right=2 * next(taken))
            yield buffer

    steps = list(islice(model.stream(camera()), 3))
    assert next(taken) == 4
    assert [round(float(np.median(step.flow[..., 0]))) for step in steps] == [2, 2, 2]
    np.testing.assert_array_equal(steps[1].frame, picture(right=2))


def test_frames_of_a_folder_a_list_and_a_video(model):
    files = frames("in", 12)
    for source in ("in", files, map(str, files), (picture(right=2 * n) for n in range(12))):
        found = list(vection.frames(source, 2, 11, 4))
        np.testing.assert_array_equal(found, [picture(right=right) for right in (4, 12, 20)])
    [last] = vection.frames(clip("a.mp4", 4), start=3)
    np.testing.assert_array_equal(last, list(Video(Path("a.mp4")))[3])
    last[:] = found[0][:] = next(vection.frames("in"))[:] = 0  # All may be drawn on.
    assert len(list(model.stream("a.mp4"))) == 3


def test_deep_frames_keep_their_depth():
    cv2.imwrite("a.png", np.full((4, 4), 9000, np.uint16))
    np.testing.assert_array_equal(next(vection.frames(["a.png"])), np.full((4, 4, 3), 9000))


def test_what_is_not_one_clip(model):
    frames("in/a", 2), frames("in/b", 2), Path("empty").mkdir()
    for source, message in {
        "in": "2 clips",
        "empty": "no clip",
        "in/a/0.png": "one picture",
        "gone.mp4": "does not exist",
        0: "not a int",
    }.items():
        with refused(message):
            vection.frames(source)
    with refused("stride must be"):
        vection.frames("in/a", stride=0)
    with refused("frame 2 is 9×9 but frame 1 is 64×48"):
        list(model.stream([picture(), picture(), picture(9, 9)]))
    with refused("uint8"):
        list(model.stream([picture(), None]))  # What OpenCV's camera gives when it fails.


def test_one_image_and_what_opencv_reads_are_named(model):
    for source in (picture(), picture()[..., 0]):
        with refused("is one image"):
            model.stream(source)
    with refused("at least two"):
        list(model.stream([picture()]))
    for source in ([(True, picture())] * 2, (True, picture())):
        with refused(r"\(ok, frame\)"):
            list(model.stream(source))
    assert len(list(model.stream(np.stack([picture()[..., 0]] * 3)))) == 2


def test_missing_frames_and_cuts_are_treated_as_predict_does(model, capsys):
    frames("in", 6)[2].unlink()
    for source in ("in", vection.frames("in")):
        found = {step.index: round(float(np.median(step.flow[..., 0]))) for step in model.stream(source)}
        assert found == {0: 2, 2: 2, 3: 2}
        assert "missing after in/1.png" in capsys.readouterr().err
    assert len(list(model.stream("in", keep_gaps=True))) == 4
    assert not capsys.readouterr().err
    steps = list(model.stream(picture(64, 96, n, seed=n // 4) for n in range(12)))
    assert "cut between shots after frame 3, frame 7." in capsys.readouterr().err
    assert [step.index for step in steps if step.motion().camera is None] == [3, 7]


def test_overlapped_work_runs_at_once_in_order_and_not_far_ahead():
    together, taken = threading.Barrier(3, timeout=60), count()

    def work(item):
        if item < 3:
            together.wait()
        return 1 / (7 - item)

    results = overlapped(work, taken, 3)
    assert list(islice(results, 2)) == [1 / 7, 1 / 6]
    assert repr(taken) == "count(5)"
    with pytest.raises(ZeroDivisionError):
        list(results)
