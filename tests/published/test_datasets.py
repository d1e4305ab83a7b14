"""Which datasets a published recipe takes from data/raw, and what it says when they are not there."""

import re
from pathlib import Path

import numpy as np
import pytest

from vection.checkpoints.archive import named_checkpoint
from vection.data.batches import Batches
from vection.data.preparing import prepare
from vection.params.recipes import load_recipe, recipes

from tests.data.driving.carla_files import write_carla
from tests.published.stand_ins import ALL, flyingchairs, flyingthings, hd1k, kitti2015, sintel, unpack
from tests.support import frames, labelled_pairs, params, prepared, refused

PUBLISHED = [name for name in recipes(None) if load_recipe(name, None).values.get("needs") == "dataset"]


def samples_of(recipe, changes=None):
    run = params(recipe, changes)
    return prepare(run.task, run.data, Path("prepared"))


@pytest.mark.parametrize("recipe", PUBLISHED)
def test_with_no_data_a_recipe_says_what_to_download(recipe, cli):
    Path("dvc.yaml").touch()
    unpack()
    wanted = rf"(?s)From http\S+, unpacked into data/raw/{params(recipe).data.prefer}:\n.*about [\d.]+ GB"
    assert re.search(wanted, cli("use", recipe).err)
    with refused(wanted):
        samples_of(recipe)


def test_only_what_is_missing_is_asked_for(cli):
    Path("dvc.yaml").touch()
    unpack(flyingchairs, flyingthings)
    said = cli("use", "raft-things").err
    assert "To score as published" in said and "MPI-Sintel-complete.zip" in said
    assert "To train" not in said
    unpack(sintel, kitti2015)
    with refused(r"^data/raw lacks hd1k\.\n.*\n +hd1k_full_package.zip, about 8 GB\nFor other"):
        samples_of("raft-sintel")
    unpack(hd1k)
    assert "download" not in cli("use", "raft-sintel").err


@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        ("raft", "flyingchairs"),
        ("raft-things", "flyingthings"),
        ("raft-sintel", "sintel + flyingthings + kitti2015 + hd1k"),
        ("raft-kitti", "kitti2015"),
        ("pwcnet-sintel-5", "sintel + kitti2015 + hd1k"),
    ],
)
def test_each_stage_takes_its_own_datasets(recipe, name):
    unpack(*ALL)
    assert samples_of(recipe).name == name


def test_the_other_systems_find_theirs_among_others():
    unpack(sintel)
    write_carla("data/raw/carla/AgentHuman")
    frames("data/raw/kitti-raw/2011_09_26/2011_09_26_drive_0001_sync/image_02/data", 4)
    assert samples_of("cil").name == "carla"
    assert samples_of("unsupflownet").name == "kitti-raw"


def test_rafts_mix_has_the_authors_shares_and_only_the_clean_things():
    unpack(*ALL)
    table = samples_of("raft-sintel").table
    shares = table.groupby("source")["weight"].first()
    np.testing.assert_allclose(shares, [0.71, 0.135, 0.135, 0.02], atol=0.003)  # As torchvision gives them.
    assert set(table[table["source"] == "1:flyingthings"]["pass"]) == {"clean"}
    assert table["id"].is_unique


def test_things_pairs_are_also_trained_on_reversed():
    unpack(flyingthings)
    samples = samples_of("raft-things")
    assert list(samples.table["split"]) == ["train", "train", "validation"] * 2
    forward, backward = samples.load(0), samples.load(1)
    np.testing.assert_array_equal(backward["frame1"], forward["frame2"])
    np.testing.assert_array_equal(backward["flow"], -forward["flow"])


@pytest.mark.parametrize("recipe", ["raft", "pwcnet", "pwcnet-things", "pwcnet-sintel", "unsupflownet"])
def test_a_single_dataset_stands_in(recipe):
    labelled_pairs("data/raw", 3)
    assert samples_of(recipe).name == "csv"
    sintel(Path("elsewhere/sintel"))
    assert samples_of(recipe, {"data.path": "elsewhere"}).name == "sintel"


def test_a_stage_never_repeats_the_one_before_by_accident():
    unpack(flyingchairs)
    with refused("lacks flyingthings"):
        samples_of("raft-things")
    named = {"data.path": "data/raw/flyingchairs/FlyingChairs_release"}
    assert samples_of("raft-things", named).name == "flyingchairs"


def test_a_misspelt_preference_is_refused():
    with refused('data.prefer must be null or one of .*, not "chairs"'):
        samples_of("raft", {"data.prefer": "chairs"})


def test_hd1k_pairs_stay_within_their_sequence():
    hd1k(Path("hd1k_full_package"))
    samples = prepared("flow", Path())
    assert list(samples.table["id"]) == ["000000_0010", "000000_0011", "000001_0010", "000001_0011"]
    sample = samples.load(1)
    np.testing.assert_array_equal(sample["frame2"], np.roll(sample["frame1"], 2, 1))
    assert np.isnan(sample["flow"][:16]).all()
    assert (sample["flow"][16:] == (3, 0)).all()


def test_a_dataset_of_a_mix_may_have_its_own_zoom():
    unpack(sintel, kitti2015, hd1k)
    own = [{"format": "kitti2015", "zoom": [2, 2]}]
    batches = Batches(params("pwcnet-sintel", {"augment": {"byFormat": own}}), samples_of("pwcnet-sintel"))
    speeds = {
        name.split("/")[0]: np.nanmax(batches.example(position)["flow"])
        for position, name in enumerate(batches.ids(0))
    }
    assert (speeds["sintel"], speeds["kitti2015"]) == (2, 4)


def test_a_missing_stage_is_named_with_its_commands(cli):
    commands = "`vection use raft-things && dvc repro && vection keep raft-things`"
    with refused(commands):
        named_checkpoint("initFrom", params("raft-sintel").init_from)
    Path("dvc.yaml").touch()
    assert commands in cli("use", "raft-sintel").err
