"""What each release stored still opens, and gives the same answers. Never remake a file to pass these."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import yaml

import vection
from vection.checkpoints.archive import read_checkpoint
from vection.core import paths
from vection.core.tasks import TASKS
from vection.data.manifest import SPLITS, read_prepared
from vection.evaluation.selection import trained_on
from vection.models.building import settled
from vection.models.loss import Loss
from vection.models.tasks import LOSSES
from vection.models.weights import load_weights
from vection.params.loading import choose, load_params
from vection.params.schema import Choice
from vection.training.trained import load_trained

from tests.projects import commit, run
from tests.support import TINY, configure, flat, last_checkpoint, metrics, picture, prepared, stages, uniform

STORED = Path(__file__).parent
LAST = Path("models/last/checkpoint.npz")


def unpack(name, **changes):
    """Unpack the stored run `RELEASE/MODEL` into the current folder, and return its params."""
    with tarfile.open(STORED / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")
    if changes:
        paths.PARAMS.write_text(yaml.safe_dump(yaml.safe_load(paths.PARAMS.read_text()) | changes))
    return load_params()


def assert_answers(predict, task, tolerance=1e-3):
    """Check that `predict` gives, for the stored batch of inputs, what that release's model did."""
    signature, answers = TASKS[task], np.load("answers.npz")
    found = predict({name: answers[name] for name in signature.inputs})
    for name in signature.outputs:
        np.testing.assert_allclose(found[name], answers[name], atol=tolerance, err_msg=name)


def assert_exported_answers(task, tolerance=1e-3):
    """Check that the export in the current folder gives the stored answers."""
    model, outputs = vection.load("outputs/export"), TASKS[task].outputs

    def predict(batch):
        results = [model(*sample) for sample in zip(*batch.values(), strict=True)]
        return {name: [getattr(result, name, result) for result in results] for name in outputs}

    assert_answers(predict, task, tolerance)


def within(stored, found):
    """Return whether every stored setting has the same value in `found`, which may have more."""
    if isinstance(stored, dict):
        return all(key in found and within(value, found[key]) for key, value in stored.items())
    return stored == found


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/project/recipes/*.yaml")), ids=lambda path: f"{path.parts[-4]}/{path.stem}"
)
def test_params(path):
    stored, found = yaml.safe_load(path.read_text()), load_params(path)
    if stored["loss"]["name"] == "adapt":
        stored["loss"] = {"name": "census"}
    assert within(stored, found.model_dump(mode="json"))
    loss = choose("loss", found.loss, LOSSES[found.task], Loss)[1].model_dump()
    for key, options in (("model", settled(found).model.options), ("loss", loss)):
        written = stored[key].get(stored[key]["name"]) or {}
        assert options.get("published", False) == written.get("published", False)


def test_prepared_data():
    unpack("3a5a1b2/flownets")
    train, validation = map(read_prepared, SPLITS)
    assert (len(train), len(validation)) == (2, 1)
    sample, scene = validation.load(0), int(validation.row(0)["frame1"].parent.name[1:])
    np.testing.assert_array_equal(sample["frame2"], picture(right=2, seed=scene))
    np.testing.assert_array_equal(sample["flow"], uniform(2, 0))

    unpack("3a5a1b2/cil")
    train = read_prepared("train")
    sample, n = train.load(1), int(train.row(1)["image"].stem)
    assert [sample[name] for name in ("steer", "speed", "command")] == [n % 3 / 2 - 0.5, n, n % 4]


def test_a_checkpoint_still_recognises_the_images_that_it_was_trained_on():
    unpack("3a5a1b2/flownets")
    train = read_prepared("train")
    scenes_trained_on = {train.row(index)["frame1"].parent.name for index in range(len(train))}
    samples = prepared("flow", "data/raw")
    recognised = trained_on(samples, read_checkpoint(LAST).seen)
    assert (len(samples), recognised.sum()) == (3, 2)
    assert {
        samples.row(index)["frame1"].parent.name for index in np.flatnonzero(recognised)
    } == scenes_trained_on


def test_a_teachers_prepared_labels():
    unpack("10c11d1/scout")
    train = read_prepared("train")
    assert (train.describe(), train.teacher["name"]) == ("3 model-labelled footage samples", "pretrained")
    for index in range(3):
        step = int(train.row(index)["frame2"].stem) - int(train.row(index)["frame1"].stem)
        assert np.median(train.load(index)["taught.flow"], (0, 1)) == pytest.approx([2 * step, 0], abs=0.1)


@pytest.mark.parametrize(
    "name", [f"{path.parent.name}/{path.name[:-7]}" for path in sorted(STORED.glob("*/*.xz"))]
)
def test_models(name):
    params = unpack(name)
    stored = read_checkpoint(LAST).params
    stored["runtime"].pop("finalStep", None)  # Its default differs only for a run that ruins its start.
    assert within(stored, params.model_dump(mode="json"))  # No other default has moved.
    paths.CHECKPOINTS.mkdir()
    shutil.copy(LAST, paths.CHECKPOINTS / "step-00000006.npz")
    # Nothing but the network's name has to be repeated.
    _, model, _ = load_trained(params.model_copy(update={"model": Choice(name=params.model.name)}))

    def predict(batch):
        return model(tf.nest.map_structure(tf.constant, batch), training=False)

    assert_answers(predict, params.task)

    for weight in model.weights:
        weight.assign(0 * weight)
    load_weights(model, read_checkpoint(LAST), LAST)
    assert_answers(predict, params.task)


@pytest.mark.parametrize(
    "name", ["3a5a1b2/flownets", "3a5a1b2/dwarf", "3a5a1b2/cil", "10c11d1/pwcnet", "10c11d1/scout"]
)
def test_exports(name):
    assert_exported_answers(unpack(name).task)


def assert_ends_as_it_did():
    """Check that the run that has just finished reached the stored run's last weights."""
    found, halfway = last_checkpoint(), read_checkpoint(Path("models/halfway/checkpoint.npz"))
    expected = flat(read_checkpoint(LAST))
    assert (halfway.step, found.step) == (3, 6)
    # Not bit for bit, because another CPU rounds differently.
    assert np.abs(flat(found) - expected).mean() < 1e-3 * np.abs(flat(halfway) - expected).mean()


@pytest.mark.parametrize(
    "name",
    [
        "3a5a1b2/flownets",
        *(pytest.param(f"10c11d1/{x}", marks=pytest.mark.slow) for x in ("pwcnet", "scout")),
    ],
)
def test_a_kept_model_resumes_on_its_prepared_data_with_its_own_options(name):
    unpack(name, initFrom=None, resumeFrom="halfway", model={"name": name.partition("/")[2]})
    stages("train")
    assert_ends_as_it_did()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["3a5a1b2/pwcnet", "10c11d1/pwcnet", "10c11d1/scout"])
def test_a_kept_model_starts_a_run_whose_params_are_new_and_name_only_its_network(name):
    unpack(name)
    changes = {"model": {"name": name.partition("/")[2]}, "initFrom": "last", "iterations": 0}
    configure(changes=TINY | changes | {"evaluate.split": "validation", "evaluate.path": "empty"})
    Path("empty").mkdir()
    stages("prepare", "train", "evaluate", "export")
    assert_exported_answers("flow")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["3a5a1b2/flownets", "10c11d1/pwcnet"])
def test_the_upgraded_project_trains_what_it_did(name):
    shutil.copytree(STORED / name.partition("/")[0] / "project", ".", dirs_exist_ok=True)
    unpack(name)
    run("git", "init")
    commit("as it was")
    run("vection", "upgrade")
    run("dvc", "repro")
    assert_ends_as_it_did()
    assert metrics("evaluate")["samples"] == 1
    # These weights were trained again, with sums in another order, and Adam magnifies rounding.
    assert_exported_answers("flow", tolerance=1e-2)
