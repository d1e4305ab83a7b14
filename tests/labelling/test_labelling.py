"""`data.teacher`, from the choice of samples to the student's card."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vection.data.manifest import read_prepared
from vection.export.card import model_card
from vection.formats.images import write_image
from vection.labelling import network
from vection.params.loading import load_params
from vection.training.starting import new_trainer
from vection.training.validation import Validator

from tests.support import (
    TINY,
    configure,
    frames,
    labelled_pairs,
    last_checkpoint,
    metrics,
    picture,
    stages,
    uniform,
)
from tests.training.runs import keep, own, train

FOOTAGE = {"data.format": "auto", "data.path": "clip", "data.teacher": "pretrained"}


@pytest.fixture
def asked(monkeypatch):
    """The samples given to a teacher that says (2, 0), which is right, and that stops at `stop_at`."""

    class Asked(list):
        stop_at = None

    def predict(sample):
        if len(calls) == calls.stop_at:
            raise KeyboardInterrupt
        calls.append(sample)
        return {"flow": uniform(2, 0)}

    calls = Asked()
    monkeypatch.setattr(network, "open_teacher", lambda *_: predict)
    frames("clip", 13)
    return calls


def prepare(changes=None):
    configure(changes=TINY | FOOTAGE | (changes or {}))
    stages("prepare")
    return read_prepared("train")


def test_labels_are_model_labelled_and_are_not_truth(asked):
    samples = prepare()
    assert samples.describe() == "10 model-labelled footage samples"
    assert (samples.teacher["name"], len(asked)) == ("pretrained", 11)
    assert "flow" not in samples.load(0)
    np.testing.assert_array_equal(samples.load(0)["taught.flow"], uniform(2, 0))
    assert samples.load(0, labels=False).keys() == {"frame1", "frame2"}


def test_a_stopped_labelling_goes_on_and_nothing_is_labelled_twice(asked, capsys):
    asked.stop_at = 4
    with pytest.raises(SystemExit, match="130"):
        prepare()
    asked.stop_at = None
    prepare()
    assert "11 samples with pretrained; 4 are done already" in capsys.readouterr().err
    stored = {path: path.read_bytes() for path in Path("data/prepared/labels").iterdir()}
    prepare({"data.syntheticShare": 0.5, "data.footage.mask": [[0.5, 0, 1, 1]]})
    assert len(asked) == 11
    assert {path: path.read_bytes() for path in Path("data/prepared/labels").iterdir()} == stored


def test_a_changed_frame_or_size_is_labelled_again_and_old_labels_do_not_pile_up(asked):
    prepare()
    write_image(Path("clip/3.png"), picture(right=7))
    prepare()
    assert len(asked) == 11 + 2
    prepare({"data.labelling.maxSide": 32})
    assert (len(asked), len(list(Path("work/labels").glob("*.npz")))) == (11 + 2 + 11, 11)


def test_few_pairs_are_spread_and_a_leap_skips_a_frame(asked):
    samples = prepare({"data.labelling": {"pairs": 2, "leaps": 0.5}})
    rows = [samples.row(index) for index in range(len(samples))]
    assert [(row["frame1"].name, row["frame2"].name) for row in rows] == [
        ("2.png", "3.png"),
        ("7.png", "9.png"),
    ]
    assert len(samples.frame_keys()[1]) == 3
    assert metrics("prepare") == {"train": 2, "validation": 1}


def test_no_leap_reaches_past_the_training_frames(asked):
    samples = prepare({"data.labelling.leaps": 1})
    assert [samples.row(index)["frame2"].stem for index in (8, 9)] == ["10", "10"]


def test_truth_is_never_replaced(asked, capsys):
    samples = prepare({"data.path": labelled_pairs("pairs", 3)})
    assert (asked, samples.teacher) == ([], None)
    assert "nothing to label" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.teacher": "absent"}, 'data.teacher: there is no model "absent"'),
        ({"task": "driving", "data.format": "synthetic", "data.synthetic.routes": 1}, "cannot label driving"),
    ],
)
def test_refusals(changes, message):
    frames("clip", 3)
    with pytest.raises(SystemExit, match=message):
        prepare(changes)


def test_a_kept_model_teaches_and_the_card_of_each_later_student_names_it(capsys, few_drawings):
    train(own() | {"iterations": 0})
    keep("wise")
    frames("clip", 13)
    taught = own() | FOOTAGE | {"data.teacher": "wise", "seed": 1, "iterations": 0}
    train(taught)
    keep("other")
    taught |= {"initFrom": "other", "iterations": 8, "baseLR": 0.002}
    train(taught)
    assert "weights on the validation split of clip: teacherEpe (a proxy)" in capsys.readouterr().err
    stages("evaluate")
    assert metrics("evaluate")["teacherEpe"] < metrics("evaluate")["baselines"]["initial"]["teacherEpe"]
    assert "epe" not in metrics("evaluate")
    assert "model-labelled by wise" in Path("outputs/evaluation/report.html").read_text()

    keep("student")
    train(own() | {"initFrom": "student", "iterations": 1})
    assert [teacher["name"] for teacher in model_card(load_params(), {}, last_checkpoint())["teachers"]] == [
        "wise"
    ]

    train(taught | {"initFrom": "wise", "iterations": 1})  # Its own labels cannot judge it.
    validations = pd.read_csv("metrics/validation.csv")
    assert "teacherEpe" not in validations
    assert list(validations["error"]) == list(validations["mismatch"])

    with pytest.raises(SystemExit, match="a checkpoint never chooses code to run"):
        prepare({"data.teacher": "student"})


def test_a_flow_model_teaches_scene_flow():
    train({"iterations": 0})
    keep("flows")
    for side, disparity in (("left", 0), ("right", 5)):
        for n in range(2):
            write_image(Path(f"rig/{side}/{n}.png"), picture(right=2 * n - disparity))
    small = {"pyramid": [4, 4], "trunk": [4], "heads": [4], "context": [4], "radius": 1}
    changes = {"data.path": "rig", "data.teacher": "flows", "model.dwarf": small, "iterations": 1}
    configure("dwarf-cpu", FOOTAGE | changes | {"batchSize": 2, "augment.crop": [32, 32]})
    stages("prepare", "train")
    curve = last_checkpoint().history.curves[0]
    assert min(curve["disparity1"], curve["disparity2"], curve["flow"]) > 0
    assert json.loads(Path("data/prepared/dataset.json").read_text())["teacher"]["model"] == "flownets"


@pytest.mark.parametrize(("start", "judged"), [("pretrained", 4), (None, 1)])
def test_held_out_pairs_without_labels_judge_a_model_that_taught_itself(asked, start, judged):
    changes = own() | {"data.labelling.pairs": 3, "data.validationShare": 0.3, "initFrom": start}
    prepare(changes)
    held_out = read_prepared("validation")
    assert (held_out.table["time"].tolist(), len(asked)) == ([8, 9, 10, 11], 3 + 1)
    validator = Validator(new_trainer(load_params(), None), held_out)
    figures, losses = validator.figures(0)
    assert (len(validator.lines), "teacherEpe" in figures) == (judged, start is None)
    assert losses["loss"] > 0
