from pathlib import Path

import cv2
import numpy as np
import pytest

from vection.formats.disparity import read_disparity, write_disparity
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.readers.files import read_calibration

from tests.support import refused

RIG = "P_rect_02: 700 0 600 70 0 700 170 0 0 0 1 0\nP_rect_03: 7e+02 0 600 -280 0 700 170 0 0 0 1 0\n"


def test_kitti_disparity_by_hand():
    write_disparity(Path("d.png"), np.array([[1.5, np.nan, 0]]))
    assert cv2.imread("d.png", cv2.IMREAD_UNCHANGED).tolist() == [[384, 0, 1]]  # A known 0 stays known.
    np.testing.assert_array_equal(read_disparity(Path("d.png")), [[1.5, np.nan, 1 / 256]])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_second_disparity_is_the_first_plus_its_change_and_keeps_its_sign(sign):
    write_disparity(Path("d.pfm"), sign * np.array([[8.0, 4]]))
    write_disparity(Path("c.pfm"), sign * np.array([[1.0, -1]]))
    assert read_disparity(Path("d.pfm")).tolist() == [[sign * 8, sign * 4]]
    assert read_disparity(Path("d.pfm"), Path("c.pfm")).tolist() == [[sign * 9, sign * 3]]


@pytest.mark.parametrize(
    "text",
    [
        RIG,
        RIG.replace("P_rect_02: ", "").replace("P_rect_03: ", ""),
        RIG.lower().replace(" ", "\t"),
        "date: 09-Jan\r\n\r\n" + RIG.replace("_rect_0", ""),
        RIG.replace(" ", ",").replace(":", ""),
        RIG.replace("600", "600,0").replace(" ", ";"),
        RIG.replace(": ", " = [").replace("\n", "]  # rectified\n").replace(" 0 700", "\n 0 700"),
    ],
)
def test_calibration(text):
    Path("c.txt").write_text(text)
    assert read_calibration(Path("c.txt")) == [Calibration(700, 0.5, (600, 170))]


def test_principal_points_focal_lengths_and_size():
    Path("kitti.txt").write_text(
        "S_rect_02: 96 64\nP_rect_02: 100 0 45 0 0 50 32 0 0 0 1 0\nP_rect_03: 100 0 51 -12 0 50 32 0 0 0 1 0"
    )
    Path("middlebury.txt").write_text(
        "cam0=[100 0 45; 0 50 32; 0 0 1]\ncam1=[100 0 51; 0 50 32; 0 0 1]\n"
        "doffs=6\nbaseline=120\nwidth=96\nheight=64"
    )
    for name in ("kitti.txt", "middlebury.txt"):
        assert read_calibration(Path(name)) == [Calibration(100, 0.12, (45, 32), 6, 0.5, (64, 96))]


def test_kittis_grey_cameras_and_a_stated_baseline():
    grey = RIG.replace("_02", "_00").replace("_03", "_01").replace("-280", "-210")
    for text in (grey + RIG, (grey + RIG).replace("_rect_0", "")):
        (file := Path("c.txt")).write_text(text)
        assert [read_calibration(file, grey=x)[0].baseline for x in (True, False)] == [0.4, 0.5]
    file.write_text(RIG.replace("-280", "-2240"))
    assert read_calibration(file, baseline=3.3)[0].baseline == 3.3


@pytest.mark.parametrize(
    ("text", "message"),
    ids=lambda text: ascii(text[-24:]),
    argvalues=[
        ("hello", "unknown format"),
        ("PK\x03\x04\0\0\0", "unknown format.*cv2.FileStorage"),
        ("[camera]\nfx=700\nk1=0\nk2=0\np1=0\np2=0,001", "unknown format"),
        ("<svg/>", "unknown format"),
        ("<opencv_storage><a>1</b>", "not as OpenCV writes it"),
        ("<opencv_storage>" + "<a>" * 50_000, "nested deeper"),
        ("[LEFT_CAM_VGA]\nfx=350", "ZED camera's, for views of 672×376"),
        (RIG.replace("-280", "69.5"), "P may hold the baseline, 0.5 m"),
        (RIG.replace("-280", "-2240"), "3.3 m.*chessboard squares.*--baseline"),
        (RIG.replace("-280", "-83930"), r"millimetres \(0.12 m"),
        (RIG[:-9], "line 2"),
        (RIG.replace("-280", "280"), "swapped"),
        (RIG.replace("7e+02", "720"), "not rectified"),
        (RIG + RIG.replace("600", "500"), "line 1 and line 3"),
    ],
)
def test_unreadable_calibration(text, message):
    Path("c.txt").write_text(text)
    with refused(message):
        read_calibration(Path("c.txt"))
