"""The weights that make small and thin objects count in a loss."""

import numpy as np
import pytest

from vection.models.flow.targets import favour_minorities


def weights(moving, known=None):
    """Weight a still grid of 21×21 cells in which the part `moving` goes five cells to the right."""
    flow = np.zeros((1, 21, 21, 2), np.float32)
    flow[0][moving] = (5, 0)
    known = np.ones((1, 21, 21, 1), np.float32) if known is None else known
    return favour_minorities(flow * known, known, 16).numpy()[0, ..., 0]


def test_an_edge_counts_little_more_than_a_surface():
    row = weights(np.s_[:, 10:])[10]
    assert row[[0, 5, 15, 20]] == pytest.approx(1)
    # On either side of the edge, four of a window's seven columns move alike.
    assert row[[9, 10]] == pytest.approx((7 / 4) ** 1.5)


@pytest.mark.parametrize(
    ("moving", "expected"),
    [(np.s_[:, 10:12], (7 / 2) ** 1.5), (np.s_[9:12, 9:12], (49 / 9) ** 1.5), (np.s_[10, 10], 16)],
)
def test_a_thin_or_small_object_counts_for_many_cells(moving, expected):
    assert weights(moving)[10, 10] == pytest.approx(expected)


def test_sparse_truth_makes_no_minority():
    known = np.zeros((1, 21, 21, 1), np.float32)
    known[:, ::3, ::2] = 1
    np.testing.assert_allclose(weights(np.s_[:, :], known), known[0, ..., 0])
