"""The tool that removes repeated work from the shipped ONNX file."""

import onnx.parser
import pytest

from tools import repeated_work


@pytest.fixture(autouse=True)
def small_trials(monkeypatch):
    monkeypatch.setattr(repeated_work, "MAX_TRIAL_SIDE_PX", 40)
    monkeypatch.setattr(repeated_work, "EXTREME_SIZES", [(1, 1), (9, 60)])


def operators_left(body):
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 18]>
        flow (uint8[n, h, w, 3] frame1, uint8[n, h, w, 3] frame2) => (float[n, h, w, 3] flow) {{ {body} }}"""
    )
    return [node.op_type for node in repeated_work.without_repeated_work(model).graph.node]


def test_an_operator_that_repeats_another_goes_and_so_does_one_that_repeats_its_reader():
    assert operators_left(
        """unread = Shape(frame1)  a = Cast<to=1>(frame1)  b = Cast<to=1>(frame1)  c = Cast<to=1>(frame2)
        d = Sub(a, c)  e = Sub(b, c)  flow = Mul(d, e)"""
    ) == ["Cast", "Cast", "Sub", "Mul"]


@pytest.mark.parametrize(("axis", "shapes_left"), [(1, 1), (2, 2)])
def test_two_sizes_are_merged_only_if_they_are_always_equal(axis, shapes_left):
    left = operators_left(
        f"""height = Shape<start=1, end=2>(frame1)  side = Shape<start={axis}, end={axis + 1}>(frame2)
        area = Mul(height, side)  scale = Cast<to=1>(area)  a = Cast<to=1>(frame1)  flow = Div(a, scale)"""
    )
    assert left.count("Shape") == shapes_left
