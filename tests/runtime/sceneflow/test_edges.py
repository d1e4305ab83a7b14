import numpy as np

from vection.runtime.sceneflow.edges import snap_to_colour_edges


def test_a_fattened_object_shrinks_to_its_outline():
    view, disparity = np.zeros((40, 60, 3), np.uint8), np.full((40, 60), 10, np.float32)
    view[:, 30:], disparity[:, 28:] = 200, 25
    assert np.array_equal(snap_to_colour_edges(disparity, view), np.where(view[..., 0], 25, 10))


def test_a_thin_pole_and_a_slope_stay():
    view, disparity = np.zeros((40, 60, 3), np.uint8), np.tile(np.arange(60, dtype=np.float32) / 20, (40, 1))
    view[:, 30:32], disparity[:, 30:32] = 200, 25
    assert np.array_equal(snap_to_colour_edges(disparity, view), disparity)
