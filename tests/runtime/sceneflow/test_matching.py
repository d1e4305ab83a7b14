import cv2
import numpy as np
import pytest

from vection.runtime.sceneflow import semiglobal
from vection.runtime.sceneflow.evidence import _sum_along_columns
from vection.runtime.sceneflow.holes import fill_from_background
from vection.runtime.sceneflow.planes import shrunk

from tests.support import picture


def test_holes_take_the_smaller_neighbour_in_their_own_row():
    hole = np.nan
    holed = np.array([[hole, 5, hole, hole, 3, hole], [hole] * 6, [hole, 9, hole, 12, 1, 2]], np.float32)
    assert fill_from_background(holed).tolist() == [[5, 5, 3, 3, 3, 3], [0] * 6, [9, 9, 9, 12, 1, 2]]


def test_census_distance_counts_the_neighbours_whose_order_differs():
    first, second = np.random.default_rng(0).random((2, 9, 11), np.float32)
    expected = np.zeros((9, 11), int)
    for y, x in np.argwhere(np.indices((7, 7)).sum(0) % 2):
        darker = [np.pad(view, 3, "edge")[y : y + 9, x : x + 11] < view for view in (first, second)]
        expected += darker[0] != darker[1]
    assert (semiglobal.hamming(semiglobal.census(first), semiglobal.census(second)) == expected).all()


@pytest.mark.parametrize("height", [1, 2, 40, 250])
def test_a_wide_pair_is_matched_in_every_row_of_both_views(height):
    left = picture(height, 600)
    shifts = np.where(np.arange(height) < 20, 3, 11)
    right = np.stack([np.roll(row, -shift, 0) for row, shift in zip(left, shifts, strict=True)])
    no_hint = np.zeros((height, 600), np.float32)
    away_from_step = np.abs(np.arange(height) - 19.5) > 3
    for found in semiglobal.match(left, right, 16, no_hint, no_hint):
        assert (found[away_from_step, 20:-20] == shifts[away_from_step, None]).all()


@pytest.mark.parametrize("size", [(201, 75), (110, 41), (100, 38), (36, 13)])
def test_shrinking_keeps_things_in_place(size):
    ramps = np.dstack(np.mgrid[:75, :201]).astype(np.float32)
    averaged = cv2.resize(ramps, size, interpolation=cv2.INTER_AREA)
    assert shrunk(ramps, size) == pytest.approx(averaged, abs=0.1)


def test_a_region_sum_weighs_each_row_by_the_links_on_the_way_to_it():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(6, 3))
    links = rng.random((5, 3))
    expected = [sum(values[j] * links[min(i, j) : max(i, j)].prod(0) for j in range(6)) for i in range(6)]
    _sum_along_columns(values, links)
    assert values == pytest.approx(np.array(expected))
