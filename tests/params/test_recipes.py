"""Recipes that extend others. pipeline/test_recipes.py runs the package's."""

from pathlib import Path

import pytest

from vection.params.loading import load_params
from vection.params.recipes import load_recipe

from tests.support import refused


def write(**recipes):
    Path("recipes").mkdir(exist_ok=True)
    for name, text in recipes.items():
        Path(f"recipes/{name}.yaml").write_text(text)


def test_sections_merge_and_lists_are_replaced():
    write(
        mine="extends: pwcnet\nbaseLR: 0.5\nmodel: {pwcnet: {pyramid: [4, 4]}}\nschedule: {step: {at: [7]}}",
        later="extends: mine.yaml\nmodel: {pwcnet: {radius: 1}}",
    )
    base, found = load_recipe("pwcnet").params, load_recipe("later").params
    assert (found.base_lr, found.schedule.name, found.schedule.step.at) == (0.5, "step", [7])
    assert found.model.options == base.model.options | {"pyramid": [4, 4], "radius": 1}
    assert (found.loss, found.augment) == (base.loss, base.augment)


def test_naming_a_model_leaves_none_of_the_bases_options():
    write(mine="extends: pwcnet-cpu\nmodel: {name: pwcnet}")
    assert load_recipe("mine").params.model.model_dump() == {"name": "pwcnet"}


def test_a_project_may_extend_the_recipe_that_it_hides_and_changes_no_other_of_the_package():
    before = load_recipe("pwcnet-things").params
    write(pwcnet="extends: pwcnet\nseed: 7", mine="extends: pwcnet")
    assert load_recipe("pwcnet").params.seed == load_recipe("mine").params.seed == 7
    assert load_recipe("pwcnet-things").params == before


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({"a": "extends: a"}, "recipes/a.yaml: extends: a extends this recipe in turn"),
        ({"a": "extends: b", "b": "extends: c", "c": "extends: b"}, "recipes/c.yaml: extends: b extends"),
        ({"a": "extends: b", "b": "extends: gone"}, 'recipes/b.yaml: extends: there is no recipe "gone"'),
        ({"a": "extends: [scout, raft]"}, "recipes/a.yaml: extends: there is no recipe"),
        ({"a": "extends: b", "b": ""}, "recipes/b.yaml holds no settings"),
        ({"a": "extends: scout\nbaseLr: 1"}, "recipes/a.yaml: baseLr is not a setting. Did you mean baseLR"),
        ({"a": "extend: scout"}, "recipes/a.yaml: extend is not a setting"),
    ],
)
def test_a_mistake_is_named(recipes, message):
    write(**recipes)
    with refused(message):
        _ = load_recipe("a").params


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_complete_file_has_the_recipes_remarks_and_each_other_keys_meaning(newline):
    text = "# Mine.\nextends: scout\ninitFrom: '007'\nseed: 3 # lucky\n"
    text += "augment:\n  noise: 0.1  # a cheap camera\n"
    write(mine=text.replace("\n", newline))
    Path("params.yaml").write_text(complete := load_recipe("mine").complete())
    assert load_params() == load_recipe("mine").params
    lines = [line.strip(" ") for line in complete.split("\n")]
    remarks = {line.partition(":")[0]: line.partition(" # ")[2] for line in reversed(lines)}
    assert (lines[0], remarks["seed"], remarks["noise"]) == ("# Mine.", "lucky", "a cheap camera")
    assert remarks["batchSize"] == "Examples per step, over all devices"
    assert not {"extends", "needs", "sideOffset"} & remarks.keys()


@pytest.mark.parametrize("name", ["raft", "raft-small-chairs", "raft-things", "raft-sintel", "raft-kitti"])
def test_raft_trains_in_float32_as_its_authors_did(name):
    assert load_recipe(name).params.runtime.precision == "float32"
