from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.data.flow.label_check import LabelledPair, warn_if_contradicted
from vection.formats.images import write_image

from tests.support import labelled_pairs, picture, prepared, uniform

MOTIONS = [(6, 1), (-3, 4), (2, -5)]


def pairs(change):
    for seed, motion in enumerate(MOTIONS):
        first, second = picture(96, 128, seed=seed), picture(96, 128, *motion, seed=seed)
        yield LabelledPair(first, second, change(uniform(*motion, 96, 128)), Path(f"{seed}.flo"))


@pytest.fixture
def said(capsys):
    def check(labelled):
        warn_if_contradicted(labelled, Path("d"))
        return capsys.readouterr().err

    return check


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda flow: flow * (-1, 1), "only with x negated."),
        (lambda flow: flow * (1, -1), "only with y negated."),
        (lambda flow: -flow, "from the second frame to the first."),
        (lambda flow: flow[..., ::-1], "only with x and y swapped."),
        (lambda flow: flow[..., ::-1] * (-1, 1), "swapped, and then y negated."),
        (lambda flow: flow / 20, "only with every value multiplied by about 20."),
        (lambda flow: flow * 2, "only with every value multiplied by about 0.5."),
        (lambda flow: flow / (128, -96), "y negated, and x multiplied by about 128 and y by 96."),
        (lambda flow: flow * 0, "may belong to other pairs"),
        (lambda flow: flow + 9, "may belong to other pairs"),
    ],
)
def test_the_mistake_is_named(said, change, finding):
    assert finding in said(pairs(change))


@pytest.mark.parametrize("change", [lambda flow: flow, lambda flow: flow + 0.2, lambda flow: flow * np.nan])
def test_true_or_unknown_labels_pass(said, change):
    assert not said(pairs(change))


def test_a_still_background_does_not_hide_a_mistake(said):
    first = picture(192, 256)
    second = first.copy()
    second[40:120, 45:145] = first[40:120, 40:140]
    flow = uniform(0, 0, 192, 256)
    flow[40:120, 40:140, 0] = -5
    assert "x negated" in said([LabelledPair(first, second, flow, Path("a.flo"))])


def test_a_repeating_texture_misleads_the_tracker_but_raises_no_alarm(said):
    first = np.tile(picture(12, 12), (8, 10, 1))
    assert not said([LabelledPair(first, np.roll(first, 10, 1), uniform(10, 0, 96, 120), Path("a.flo"))])


def test_prepare_checks_flow_and_scene_flow(capsys):
    labelled_pairs("d", 2)
    for index in range(2):
        write_flow(f"d/s{index}/flow.flo", uniform(-2, 0))
    prepared("flow", "d")
    assert "d: the labels fit the frames only with x negated" in capsys.readouterr().err
    write_image(Path("d/right.png"), picture(right=-4))
    rows = [f"s{n}/0.png,right.png,s{n}/1.png,right.png,s{n}/flow.flo" for n in range(2)]
    Path("d/pairs.csv").write_text("\n".join(["left1,right1,left2,right2,flow", *rows]))
    prepared("sceneflow", "d")
    assert "only with x negated" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["middlebury", "sintel", "flyingchairs", "kitti2012", "kitti2015"])
def test_real_labels_pass(real, name, capsys):
    prepared("flow", real / name)
    assert "the labels" not in capsys.readouterr().err
