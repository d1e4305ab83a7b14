"""Thousands marks, which only a table's other numbers tell from decimal marks."""

from pathlib import Path

import pytest

from vection.runtime.flow.track import given_points
from vection.runtime.options import select

from tests.support import refused


def points(text):
    Path("a.csv").write_text(text)
    return given_points(Path("a.csv"), [], select(None, None))[:, 1:].ravel().tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1.020;35,5", [1020, 35.5]),
        ("x;y\n1.020;7\n3;0,125", [1020, 7, 3, 0.125]),
        ('x,y\n1.020,"35,5"', [1020, 35.5]),
        ("x\ty\tweight\n-1.020\t7\t0,5", [-1020, 7]),
        ("x;y\n1.020,5;1.080", [1020.5, 1080]),
        ("x;y\n1,020;35,5", [1.02, 35.5]),
        ("x;y\n1.020;35.5", [1.02, 35.5]),
        ("x,y\n1.020,7", [1.02, 7]),
        ('x,y\n"1,020",35.5', [1020, 35.5]),
        ('x,y\n"1,020.5",7', [1020.5, 7]),
        ("x;y\n0.125;35,5", [0.125, 35.5]),
    ],
)
def test_the_other_numbers_decide(text, expected):
    assert points(text) == expected


@pytest.mark.parametrize("text", ["x;y\n1.020;7", "x;y\n1.020;7,5\n3.5;1"])
def test_where_they_do_not_it_is_refused(text):
    with refused(r"line 2: .* may mark thousands or decimals. Write 1020, or 1.0200"):
        points(text)
