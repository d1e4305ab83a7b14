import csv
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from vection.formats.images import write_image
from vection.formats.video import Video, write_video

from tests.data.driving.carla_files import write_carla
from tests.runtime.driving.policies import plain_frame, policy
from tests.support import prepared

LOG = """image,steer,throttle,speed_kmh,command
0.png,0.1,0.6,7.2,follow
1.png,0.2,,3.6,left
2.png,-0.5,1,0,follow
"""


@pytest.fixture
def predict(cli):
    policy(commands=["follow", "left"], outputs=["steer", "predicted_speed"], usesSpeed=True)
    for n in range(3):
        write_image(Path(f"log/{n}.png"), plain_frame(50 * n))
    Path("log/=day.csv").write_text(LOG)
    return lambda *arguments, **keywords: cli("predict", *arguments, "--model", "policy.onnx", **keywords)


def columns(path, *names):
    with open(path, newline="") as file:
        return [[line[name] for name in names] for line in csv.DictReader(file)]


def test_a_table_sets_the_controls_beside_the_recorded_ones(predict):
    assert "steerMae is 0.3333" in predict("log", "-o", "out.csv").err
    assert columns("out.csv", "steer", "recorded_steer", "throttle", "recorded_throttle", "brake") == [
        ["0.0", "0.1", "0.3", "0.6", "0.0"],
        ["0.2", "0.2", "0.4", "", "0.1"],
        ["0.4", "-0.5", "0.5", "1.0", "0.0"],
    ]
    assert columns("out.csv", "frame", "speed", "command", "predicted_speed")[1] == [
        "'=day.csv:3",
        "1.0",
        "left",
        "1.5",
    ]


def test_a_table_beside_the_log_is_not_taken_for_one(predict):
    for _ in range(2):
        predict("log", "-o", "log/checked.csv")
    assert len(columns("log/checked.csv")) == len(prepared("driving", "log")) == 3


def test_a_video_shows_both_steerings(predict):
    predict("log/=day.csv", "-o", "out.mp4")
    *_, last = frames = list(Video(Path("out.mp4")))
    assert len(frames) == 3
    above_the_bars = last[:350].astype(int)
    white, blue = (
        np.nonzero(abs(above_the_bars - colour).max(-1) < 30)[1] for colour in (255, (80, 170, 255))
    )
    assert white.mean() < 220 and blue.mean() > 260  # Recorded to the left, and predicted to the right.


def test_over_a_video(predict):
    write_video(Path("drive.mp4"), [plain_frame(25 * n) for n in range(6)], Fraction(10))
    assert (
        "2 of 2 frames have no speed"
        in predict("drive.mp4", "-o", "out.csv", "--frames", "2:", "--stride", 2).err
    )
    frames, steering = np.float32(columns("out.csv", "frame", "steer")).T
    assert list(frames) == [2, 4] and steering == pytest.approx([0.2, 0.4], abs=0.02)
    predict("drive.mp4", "-o", "out.mp4")
    assert (Video(Path("out.mp4")).rate, len(list(Video(Path("out.mp4"))))) == (10, 6)


@pytest.mark.parametrize("name", ["carla", "donkeycar", "donkeycar_v1", "udacity"])
def test_it_reads_what_prepare_reads(name, predict, request):
    log = write_carla("carla") if name == "carla" else request.getfixturevalue("real") / name
    predict(log, "-o", "out.csv")
    recorded = np.float32(columns("out.csv", "recorded_steer"))[:, 0]
    np.testing.assert_allclose(recorded, prepared("driving", log).table["steer"], atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("log -o log/=day.csv", "is an input"),
        ("log -o out.png", "must end in .csv or .mp4"),
        ("log -o out.csv --mask", "--mask does not apply"),
        ("log log -o out.csv", "one log or one video"),
        ("log/0.png -o out.csv", "none of the known formats"),
        ("log -o out.mp4 --frames 9:", "none within --frames"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(predict, arguments, message):
    before = set(Path().rglob("*"))
    assert message in predict(*arguments.split(), fails=True)
    assert set(Path().rglob("*")) == before and Path("log/=day.csv").read_text() == LOG
