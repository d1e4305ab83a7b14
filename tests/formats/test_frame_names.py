from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from natsort import natsorted, ns

from vection.formats.frame_names import Pairing, find_sequences, other_pairing

# Each line is a folder: clips in their right order, with | between clips and / at a gap.
FOLDERS = {
    "by number": [
        "1 2 / 10 11",
        "000 001 / 004 005",
        "000 005 010 015",
        "000 005 / 015 020",
        "00 02 05 07 10",
        "00 07 19 23 40",
        "a_0 a_1 a_2 | b_0 b_1 b_2",
        "seq1_01 seq1_02 seq1_03 | seq2_01 seq2_02 seq2_03",
        "run1_cam_001 run1_cam_002 run1_cam_003 | run2_cam_001 run2_cam_002 run2_cam_003",
        "f9_640x480 f10_640x480 F11_640x480",
        "f8_t4100 f9_t4133 f10_t4167",
        "0.25_001 0.1_002 0.3_003",
        "v1.0001 v1.0002 v1.0003 | v2.0001 v2.0002 v2.0003",
        "1_img1 1_img2 | 2_img1 2_img2 | 3_img1 3_img2",
        "000_10 000_11 | 001_10 001_11",
        "cat_1 cat_2 | dog_1 dog_2",
        "0 1 2 | logo",
        "DSC_9998 DSC_9999 DSC_0001 DSC_0002",
        "DSC_9999 DSC_0001",
        "f998 f999 f000 f001",
        "DSC_9996 DSC_9997 DSC_9998 / DSC_0002 DSC_0003 DSC_0004",
        "0001 0002 0003 / 9000 9001 9002",
        "trip+(1) trip+(2) trip+(3)",
        "IMG_120058 IMG_120059 IMG_120100 IMG_120101",
        "first_1 first_2 first_3 | second_1 second_2 second_3",
        "00000IMG_00000_BURST20190101120000123_COVER 00001IMG_00001_BURST20190101120000123 | "
        "00000IMG_00000_BURST20190101130000456_COVER 00001IMG_00001_BURST20190101130000456",
        "20240101_120000_01 20240101_120000_02 20240101_120000_03 | 20240101_130000_01 20240101_130000_02",
        "20240101_120000_01 20240101_120000_02 20240101_120001_03 20240101_120001_04",
        "2024-01-01_f1 2024-01-01_f2 | 2024-01-02_f1 2024-01-02_f2",
    ],
    "in pairs": [
        "shot_1_a shot_1_b | shot_2_a shot_2_b | shot_3_a shot_3_b",
        "B001A B001B | B002A B002B",
        "1_frameA 1_frameB | 2_frameA 2_frameB",
        "cat_before cat_after | dog_before dog_after",
        "Before_1 After_1 | Before_2 After_2",
        "1_prev 1_next | 2_prev 2_next | 3_prev",
        "before after",
    ],
    "in bursts": ["1a 1b 1c | 2a 2b 2c"],
    "by camera": [
        "000_cam0 001_cam0 002_cam0 | 000_cam1 001_cam1 002_cam1",
        "cam0_0 cam0_1 | cam1_0 cam1_1",
        "0_camera_1 1_camera_1 | 0_camera_2 1_camera_2",
        "0_camA 1_camA | 0_camB 1_camB",
        "0_left 1_left | 0_right 1_right",
        "L0 L1 | R0 R1",
        "t1_c1 t2_c1 | t1_c2 t2_c2",
        "1403636579763555584_0 1403636579813555456_0 1403636579863555584_0 | "
        "1403636579763555584_1 1403636579813555456_1 1403636579863555584_1",
    ],
    "by time": [
        "IMG_20240101_120001 IMG_20240101_120002 IMG_20240101_120002+(1) IMG_20240101_120003",
        "IMG_20240101_120001 IMG_20240101_120001_1 IMG_20240101_120002 IMG_20240101_120002~2",
        "20240101_120059_1 20240101_120059_2 20240101_120100_1 20240101_120100_2",
        "PXL_20231231_235959900 PXL_20240101_000000000 PXL_20240101_000000100",
        "cam_2020_07_16_17_14_13_850 cam_2020_07_16_17_14_13_950 cam_2020_07_16_17_14_14_050",
        "2024-01-31T23-59-59.5 2024-02-01T00-00-00 2024-02-01T00-00-00.5",
        "30-01-2024 31-01-2024 01-02-2024",
        "12-31-2023_10.00.00 01-01-2024_10.00.00 01-02-2024_10.00.00",
        "31012024_235959 01022024_000000 01022024_000001",
        "31Mar2024 01Apr2024 02Apr2024",
        "March+31,+2024 April+1,+2024",
        "Shot+2024-01-01+at+12.59.59+PM Shot+2024-01-01+at+1.00.00+PM",
        "240131_235959 240201_000000 240201_000001",
        "12-00-58 12-00-59 12-01-00 12-01-01",
        "12h00m59s 12h01m00s 12h01m01s",
        "0 0.25 0.5 0.75 1 1.25",
        "0.8 0.9 1.0 1.1",
        "1305031102.9 1305031102.95 1305031103.0 1305031103.05 / 1305031104.0",
        "1403636579763555584 1403636579813555456 1403636579863555584 / 1403636579963555584",
        "1699999999_900000000 1699999999_950000000 1700000000_0 1700000000_50000000",
        "41_900000000 41_950000000 42_000000000 42_050000000",
    ],
    "in name order": ["apple banana cherry", "1_walk 2_run 3_sit"],
}


def found(layout, pairing=Pairing.AUTO):
    names = [f"{name.replace('+', ' ')}.png" for name in layout.split() if name not in "|/"]
    return find_sequences([Path(name) for name in natsorted(names, alg=ns.PATH | ns.IGNORECASE)], pairing)


def written(sequences):
    clips = ([" ".join(f.stem.replace(" ", "+") for f in run) for run in one.runs()] for one in sequences)
    return sorted(" / ".join(runs) for runs in clips)


@pytest.mark.parametrize(("rule", "layout"), [(rule, one) for rule in FOLDERS for one in FOLDERS[rule]])
def test_names_are_understood(rule, layout):
    sequences = found(layout)
    assert (written(sequences), sequences[0].rule) == (sorted(layout.split(" | ")), rule)


@pytest.mark.parametrize(
    ("layout", "pairing"),
    [
        ("0_0 1_0 2_0 | 0_1 1_1 2_1", Pairing.CAMERA),
        ("0_a 1_a 2_a | 0_b 1_b 2_b", Pairing.CAMERA),
        ("a_1 b_1 | a_2 b_2 | a_3 b_3", Pairing.PAIRS),
        ("img1_1 img2_1 | img1_2 img2_2 | img1_3 img2_3", Pairing.PAIRS),
    ],
)
def test_an_ambiguous_folder_names_the_option_that_settles_it(layout, pairing):
    assert other_pairing(found(layout)) is pairing
    assert written(found(layout, pairing)) == layout.split(" | ")


PIECES = [
    "0",
    "1",
    "02",
    "59",
    "2024",
    "0131",
    "1699999999",
    "_",
    "-",
    ".",
    " (1)",
    "a",
    "b",
    "cam",
    "left",
    "é",
]


@given(st.sets(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), min_size=1))
def test_any_names_put_each_frame_in_one_sequence(names):
    frames = sorted(Path(f"x{name}.png") for name in names)
    for pairing in Pairing:
        assert sorted(frame for one in find_sequences(frames, pairing) for frame in one.frames) == frames


def test_the_other_pairings():
    assert written(found("0 1 2 3", Pairing.PAIRS)) == ["0 1", "2 3"]
    assert written(found("1_a 1_b 5_a 5_b", Pairing.SEQUENCE)) == ["1_a 1_b 5_a 5_b"]
    assert other_pairing(found("0_cam0 1_cam0 0_cam1 1_cam1")) is None


def test_a_wrapped_counter_is_followed_whatever_the_pairing():
    assert written(found("9999 0001 0002 9998", Pairing.SEQUENCE)) == ["9998 9999 0001 0002"]
    assert written(found("9999 0001 0002 0003", Pairing.PAIRS)) == ["0002 0003", "9999 0001"]


@pytest.mark.parametrize(
    ("layout", "doubt"),
    [
        ("01-02-2024 01-03-2024 02-01-2024", "the day or the month first"),
        ("a_01022024_120000 a_02012024_120000", "the day or the month first"),
        ("step0_ep1 step1_ep1 step2_ep1 step0_ep2 step1_ep2", "step0_ep2.png follows it"),
        ("0_1 1_1 2_1 3_1 0_2 1_2 2_2 0_3", "either may be the time"),
        ("01-02-2024 01-03-2024 01-04-2024", ""),
        ("01-02-2024 02-01-2024 02-13-2024", ""),
        ("ep1_step0 ep1_step1 ep2_step0 ep2_step1", ""),
        ("seq1_01 seq1_02 seq1_03 seq2_01 seq2_02 seq2_03", ""),
        ("1_img1 1_img2 2_img1 2_img2 3_img1 3_img2", ""),
    ],
)
def test_names_that_can_be_read_in_two_orders_are_pointed_out(layout, doubt, capsys):
    found(layout)
    said = capsys.readouterr().err
    assert doubt in said if doubt else not said
