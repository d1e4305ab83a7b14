"""The tables of the published systems' settings agree with the schema and with the manual."""

import re

import pytest

from vection.models.loss import Loss
from vection.models.network import Network
from vection.models.tasks import LOSSES, MODELS
from vection.params.loading import choose
from vection.params.published_keys import PUBLISHED_KEYS
from vection.params.recipes import load_recipe

from tests.support import ROOT

RECIPES = {
    "UnsupFlownet": "unsupflownet",
    "PWC-Net": "pwcnet",
    "DWARF": "dwarf",
    "Conditional imitation": "cil",
    "RAFT": "raft",
}


@pytest.mark.parametrize("system", PUBLISHED_KEYS)
def test_each_of_our_names_is_a_setting_of_that_systems_recipe(system):
    params = load_recipe(RECIPES[system]).params
    settings = params.model_dump()
    for key, choice, table, base in (
        ("model", params.model, MODELS, Network),
        ("loss", params.loss, LOSSES, Loss),
    ):
        settings[key] = {choice.name: choose(key, choice, table[params.task], base)[1].model_dump()}
    for ours in PUBLISHED_KEYS[system].values():
        section = settings
        for part in ours.key.split("."):
            assert part in section, ours.key
            section = section[part]


@pytest.mark.parametrize("system", PUBLISHED_KEYS)
def test_the_manual_has_the_same_table(system):
    section = (
        (ROOT / "docs/published.md").read_text().partition(f"### {system} settings")[2].partition("\n#")[0]
    )
    rows = re.findall(r"(?m)^\| `(.+?)` \| `(.+?)` \| (.*?) ?\|$", section)
    assert rows == [(theirs, *ours) for theirs, ours in PUBLISHED_KEYS[system].items()]
