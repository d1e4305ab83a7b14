from pathlib import Path

from vection.params.loading import load_params
from vection.params.recipes import DEFAULT, NEEDS, load_recipe, recipes

from tests.support import ROOT


def groups(listed):
    """For each heading, its recipes and their descriptions."""
    blocks = (block.splitlines() for block in listed.split("\n\n"))
    return {
        title.removesuffix(":"): dict([*line.split(None, 1), ""][:2] for line in lines)
        for title, *lines in blocks
    }


def test_the_list_is_grouped_by_what_the_user_has(cli):
    found = groups(cli("use").out)
    assert list(found) == list(NEEDS.values())
    assert sorted(name for group in found.values() for name in group) == sorted(recipes())
    for name, needs in {"adapt": "footage", "finetune": "labels", "pilot": "log", "raft": "dataset"}.items():
        assert name in found[NEEDS[needs]]
    assert found[NEEDS["nothing"]]["pwcnet-cpu"].startswith("A narrow PWC-Net")


def test_a_projects_own_recipes_are_listed_last_even_if_half_written(cli):
    Path("recipes").mkdir()
    Path("recipes/a-rather-long-name-of-mine.yaml").write_text("# For the lab.\nextends: scout")
    Path("recipes/broken.yaml").write_text("task: [")
    Path("recipes/raft.yaml").write_text("# Imported.\nextends: raft")
    expected = {"a-rather-long-name-of-mine": "For the lab.", "broken": "", "raft": "Imported."}
    assert list(groups(cli("use").out).items())[-1] == ("Your own", expected)


def test_use_writes_a_complete_file_and_keeps_every_backup(cli):
    assert "no dvc.yaml" in cli("use", "cil", fails=True)
    Path("dvc.yaml").touch()
    Path("params.yaml").write_text("mine")
    cli("use", "cil")
    assert "Put your data in data/raw" in cli("use", "recipes/adapt.yaml").err
    assert "extends" not in Path("params.yaml").read_text()
    assert load_params() == load_recipe("adapt").params
    assert Path("params.yaml.backup").read_text() == "mine"
    assert load_params(Path("params.yaml.backup1")) == load_recipe("cil").params
    assert "there are: adapt" in cli("use", "absent", fails=True)


def test_a_complete_recipe_of_the_users_is_copied_as_it_is(cli):
    Path("dvc.yaml").touch()
    Path("recipes").mkdir()
    Path("recipes/mine.yaml").write_text(text := load_recipe("cil").complete() + "# My remark.\n")
    cli("use", "mine")
    assert Path("params.yaml").read_text() == text


def test_the_checkouts_params_are_the_default_recipe():
    assert load_params(ROOT / "params.yaml") == load_recipe(DEFAULT).params
