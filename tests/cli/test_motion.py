from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vection.formats.images import read_image, write_image
from vection.formats.video import Video, write_video

from tests.runtime.test_motion import crossing
from tests.support import clip, picture


def test_a_folder_gets_masks_the_camera_and_the_objects(cli):
    for index, frame in enumerate([*map(crossing, range(3)), picture(128, 192, seed=7)]):
        write_image(Path(f"in/f{index}.png"), frame)
    assert "cut between shots after in/f2.png" in cli("motion", "in", "-o", "out/").err
    camera, objects = (pd.read_csv(f"out/{name}.csv", index_col="frame") for name in ("camera", "objects"))
    assert camera.loc[1].tolist() == pytest.approx([1, 0, 2, 0, 1, 0, 0, 0, 1], abs=0.1)
    assert camera.loc[2].isna().all()  # A cut.
    assert objects.index.tolist() == [0, 1]
    assert objects.loc[1, "x":"height"].tolist() == pytest.approx([60, 44, 48, 40], abs=6)
    assert objects.loc[1, "vx":].tolist() == pytest.approx([0, 4], abs=0.3)
    assert read_image(Path("out/masks/f1.png"))[[60, 10], 80, 0].tolist() == [255, 0]
    cli("motion", "in", "-o", "out/", "--frames", ":2")
    assert [path.name for path in Path("out/masks").iterdir()] == ["f0.png"]


def test_a_video_has_what_moves_outlined(cli):
    write_video(Path("a.mp4"), (crossing(n) // 2 + 20 for n in range(3)), Fraction(12))
    cli("motion", "a.mp4", "-o", "b.mp4")
    video = Video(Path("b.mp4"))
    assert (video.rate, video.length) == (12, 2)
    rows, columns = np.nonzero(next(iter(video))[..., 0] > 170)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx((60, 40, 108, 80), abs=6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.mp4 -o b.csv", "must end in .mp4"),
        ("a.mp4 -o a.mp4", "overwritten"),
        ("gone.mp4 -o out", "does not exist"),
        ("one.mp4 -o out", "only one frame"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(cli, arguments, message):
    before = {clip("a.mp4", 2), clip("one.mp4", 1)}
    assert message in cli("motion", *arguments.split(), fails=True)
    assert set(Path().rglob("*")) == before
