"""`vection import hyperParams.json`, with files that have the authors' keys and other values."""

import json
from pathlib import Path

import pytest

from vection.models.flow.losses.unsupervised import UnsupervisedOptions
from vection.params.recipes import load_recipe

THEIRS = {
    "instanceName": "mine",
    "dataset": "sintel",
    "baseLR": 3e-05,
    "batchSize": 6,
    "iterations": 1234,
    "printFreq": 7,
    "snapFreq": 11,
    "snapshotFreq": 13,
    "flowScale": 10.0,
    "resnet": True,
    "weightDecay": 0.001,
    "borderThicknessH": 0.2,
    "borderThicknessW": 0.2,
    "boundaryAlpha": 4.0,
    "lossComponents": {
        "gradient": True,
        "boundaries": True,
        "smooth2nd": True,
        "backward": True,
        "asymmetricSmooth": False,
    },
    "photoParams": {"scale": 1, "robustness": 0.1},
    "gradParams": {"scale": 2, "robustness": 0.2, "weight": 20},
    "smoothParams": {"scale": 3, "robustness": 0.3, "weight": 30},
    "smoothOccParams": {"scale": 4, "robustness": 0.4},
    "smooth2ndParams": {"scale": 5, "robustness": 0.5, "weight": 50},
}


def written(values):
    Path("hyperParams.json").write_text(json.dumps(values))
    return "hyperParams.json"


def left_out(said):
    return {line.split()[2] for line in said.splitlines() if "was not carried over" in line}


def test_every_setting_that_their_trainer_uses_is_carried_over(cli):
    assert left_out(cli("import", written(THEIRS), "mine").err) == {"instanceName", "snapFreq"}
    params = load_recipe("mine").params
    assert (params.base_lr, params.batch_size, params.iterations) == (3e-5, 6, 1234)
    assert (params.print_freq, params.snap_freq) == (7, 13)
    assert (params.data.prefer, params.augment.crop, params.evaluate.paper) == ("sintel", (384, 960), None)
    assert (params.model.options["scale"], params.model.options["residual"]) == (10, True)

    loss = UnsupervisedOptions.model_validate(params.loss.options)
    assert (loss.l2, loss.border, loss.edge_factor) == (0.002, 0.2, 4)
    assert loss.edge_aware and loss.backward.enabled
    terms = (loss.photometric, loss.gradient, loss.smoothness, loss.asymmetric, loss.second_order)
    assert [(term.enabled, term.scale, term.robustness, term.weight) for term in terms] == [
        (True, 1, 0.1, 1),
        (True, 2, 0.2, 20),
        (True, 3, 0.3, 30),
        (False, 4, 0.4, 30),
        (True, 5, 0.5, 50),
    ]
    assert "already exists" in cli("import", "hyperParams.json", "mine", fails=True)


def test_what_cannot_be_carried_over_is_named(cli):
    changes = {"borderThicknessW": 0.3, "dataset": "ours", "extra": 1, "photoParams": {"weight": 2}}
    said = cli("import", written(THEIRS | changes), "mine").err
    named = {"instanceName", "snapFreq", "borderThicknessW", "dataset", "extra", "photoParams.weight"}
    assert left_out(said) == named
    assert load_recipe("mine").params.loss.options["border"] == 0.2


@pytest.mark.parametrize(
    ("values", "name", "message"),
    [
        ({"flowScale": -1}, "mine", "hyperParams.json: flowScale must be greater than 0, not -1"),
        ({"baseLR": "fast"}, "mine", "hyperParams.json: baseLR must be a number"),
        ({"weightDecay": "0.1"}, "mine", "hyperParams.json: weightDecay must be a number"),
        ({"weightDecay": -1}, "mine", "hyperParams.json: weightDecay must be a number, 0 or more, not -1"),
        ({"gradParams": {"scale": None}}, "mine", "hyperParams.json: gradParams.scale must be a number"),
        ({"gradParams": 3, "baseLR": 1}, "mine", "hyperParams.json: gradParams must be a section"),
        ({"network": {"gamma": 1}}, "mine", "is not UnsupFlownet's hyperParams.json"),
        ([1], "mine", "is not UnsupFlownet's hyperParams.json"),
        (THEIRS, "../mine", "cannot name a recipe"),
    ],
)
def test_a_fault_is_named_by_their_key_and_nothing_is_written(cli, values, name, message):
    assert message in cli("import", written(values), name, fails=True)
    assert [path.name for path in Path().iterdir()] == ["hyperParams.json"]
