from pathlib import Path

import pytest

from vection.models.loss import Loss
from vection.models.network import Network
from vection.models.tasks import LOSSES, MODELS
from vection.params.loading import choose, load_params
from vection.params.recipes import load_recipe, recipes
from vection.params.schema import Params

from tests.support import configure, refused


def load_all(path=Path("params.yaml")):
    params = load_params(path)
    choose("model", params.model, MODELS[params.task], Network)
    choose("loss", params.loss, LOSSES[params.task], Loss)
    return params


@pytest.mark.parametrize("name", recipes())
def test_a_recipe_is_valid_and_has_every_key_that_dvc_lists(name):
    Path("params.yaml").write_text(load_recipe(name).complete())
    assert load_all() == load_recipe(name).params
    assert load_all().model_fields_set == set(Params.model_fields)


def test_numbers_as_dvc_writes_them():
    configure(changes={"baseLR": "1e-05", "iterations": 1000.0})
    assert (load_all().base_lr, load_all().iterations) == (1e-5, 1000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_by_notepad(encoding):
    text = "# café\n" + load_recipe("compact").complete()
    Path("params.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_all() == load_recipe("compact").params


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("baseLr", 1, "baseLr is not a setting. Did you mean baseLR"),
        ("baseLR", "abc", 'baseLR must be a number, not "abc"'),
        ("baseLR", -1, "baseLR must be greater than 0"),
        ("baseLR", True, "baseLR must be"),
        ("iterations", 1.5, "iterations must be a whole number"),
        ("data.synthetic.style", ["rich", "ful"], 'style.1 must be .*, not "ful"'),
        ("data.synthetic.style", "ful", 'style must be .*, not "ful"'),
        ("data.validationshare", 0.2, "Did you mean validationShare"),
        ("augment.zoom", [2, 1], "least, greatest"),
        ("model.name", "gmflow", "one of .*scout, compact, pwcnet, flownets"),
        ("zzz", 1, "zzz is not a setting. There are: task, baseLR"),
        ("formatVersion", "two", 'formatVersion must be a whole number such as 2, not "two"'),
        ("formatVersion", True, "formatVersion must be a whole number"),
        ("formatVersion", "3", "format version 3, .* Upgrade vection"),
        ("flowScale", 20, "UnsupFlownet's flowScale is model.flownets.scale"),
        ("model.flowScale", 20, "is model.flownets.scale"),
        ("model.flownets.flowScale", 20, "is model.flownets.scale"),
        ("data.dataset", "sintel", "is data.prefer"),
        ("lossComponents.backward", True, "lossComponents.backward is loss.unsupervised.backward.enabled"),
        (
            "gamma",
            0.8,
            "PWC-Net's gamma is schedule.step.factor; .*RAFT's gamma is loss.raft.gamma",
        ),
        ("model.width", 3, "model.compact.width"),
        ("model.pwcnet.radius", 0, "model.pwcnet.radius must be"),
    ],
)
def test_a_mistake_is_named(key, value, message):
    configure(changes={key: value})
    with refused(message):
        load_all()


def test_yaml_cannot_run_code():
    Path("params.yaml").write_text("task: !!python/object/apply:os.getcwd []")
    with refused("line 1: not valid YAML"):
        load_params()


@pytest.mark.parametrize(("version", "published"), [("2", None), (2.0, None), (1, False), ("1", False)])
def test_the_format_version_may_be_spelt_like_any_other_number(version, published):
    configure(changes={"formatVersion": version, "model": {"name": "pwcnet"}})
    assert load_all().model.options.get("published") is published
