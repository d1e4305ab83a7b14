import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vection import VectionError, read_flow, write_flow
from vection.formats.flow import SUFFIXES

from tests.support import picture, refused, uniform

shapes = st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(2))
flows = arrays(np.float32, shapes, elements=st.floats(-500, 500, width=32) | st.just(np.nan))


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(flow=flows)
def test_what_is_written_is_read_back(suffix, flow):
    write_flow(f"flow{suffix}", flow)
    expected = np.where(np.isnan(flow).any(-1, keepdims=True), np.nan, flow)
    np.testing.assert_allclose(read_flow(f"flow{suffix}"), expected, atol=0.008 * (suffix == ".png"))


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(data=st.data())
def test_a_truncated_file_is_refused(suffix, data):
    path = Path(f"flow{suffix}")
    write_flow(path, uniform(1, 2, 5, 4))
    whole = path.read_bytes()
    path.write_bytes(whole[: data.draw(st.integers(0, len(whole) - 13))])
    with refused(path.name):
        read_flow(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(place=st.integers(0, 60), byte=st.integers(0, 255))
def test_a_damaged_header_is_read_or_refused_but_never_crashes(suffix, place, byte):
    path = Path(f"flow{suffix}")
    write_flow(path, uniform(1, 2, 5, 4))
    content = bytearray(path.read_bytes())
    content[place] = byte
    path.write_bytes(content)
    try:
        assert read_flow(path).shape[2] == 2
    except VectionError as error:
        assert path.name in str(error)


def test_opencv_and_we_read_each_others_flo_files():
    flow = np.random.default_rng(0).normal(0, 9, (5, 7, 2)).astype(np.float32)
    write_flow("ours.flo", flow)
    cv2.writeOpticalFlow("theirs.flo", flow)
    assert (cv2.readOpticalFlow("ours.flo") == flow).all()
    assert (read_flow("theirs.flo") == flow).all()


def test_kitti_encoding_by_hand():
    cv2.imwrite("flow.png", np.array([[[1, 32768 - 32, 32768 + 128], [0, 5, 5]]], np.uint16))  # Blue first.
    np.testing.assert_array_equal(read_flow("flow.png"), [[[2, -0.5], [np.nan, np.nan]]])


def test_big_endian_pfm_with_its_rows_bottom_up():
    Path("flow.pfm").write_bytes(b"PF\n1 2\n1.0\n" + struct.pack(">6f", 1, 2, 0, 3, 4, 0))
    assert read_flow("flow.pfm").tolist() == [[[3, 4]], [[1, 2]]]


def test_pytorchs_order_of_axes():
    np.save("flow.npy", uniform(1, 2, 5, 4).transpose(2, 0, 1)[None])
    assert (read_flow("flow.npy") == uniform(1, 2, 5, 4)).all()


@pytest.mark.parametrize(
    ("name", "header"),
    [("a.flo", struct.pack("<4sii", b"PIEH", 2**30, 2**30)), ("a.pfm", b"PF\n999999 999999\n-1\n")],
)
def test_an_enormous_header_is_refused(name, header):
    Path(name).write_bytes(header)
    with refused("the limit is"):
        read_flow(name)


def test_a_pickle_is_not_loaded():
    np.save("flow.npy", np.array([[{}]], object))
    with refused("not a NumPy array of numbers"):
        read_flow("flow.npy")


def test_a_colour_picture_is_not_flow():
    cv2.imwrite("flow.png", picture())
    with refused("8-bit"):
        read_flow("flow.png")
