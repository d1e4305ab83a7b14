import hashlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vection import write_flow
from vection.checkpoints.archive import checkpoints_in, read_checkpoint
from vection.data.batches import Batches, small_steps
from vection.data.manifest import read_prepared
from vection.evaluation.selection import select
from vection.params.loading import load_params
from vection.training import workspace

from tests.support import (
    TINY,
    configure,
    flat,
    identical,
    labelled_pairs,
    metrics,
    refused,
    stages,
    uniform,
)
from tests.training.runs import PAIRS, edit, interrupted, keep, own, train


def test_a_stopped_run_ends_as_an_unbroken_one_even_if_its_last_checkpoint_is_torn(capsys):
    backward = {"enabled": True, "start": 1, "every": 2}
    changes = own() | {"iterations": 7, "printFreq": 2, "snapFreq": 3, "optimizer.name": "muon"}
    changes["loss"] = {"name": "unsupervised", "unsupervised": {"backward": backward}}
    unbroken, curves = train(changes), Path("metrics/curves.csv").read_text()
    interrupted(changes, at=5)
    [torn] = Path("work").glob("*/checkpoints/step-00000005.npz")
    torn.write_bytes(torn.read_bytes()[:999])
    assert identical(train(changes), unbroken)
    assert "Resuming at step 3" in capsys.readouterr().err
    assert Path("metrics/curves.csv").read_text() == curves
    events = EventAccumulator("outputs/logs", {"tensors": 0}).Reload()
    assert [event.step for event in events.Tensors("train/photometricBackward")] == [2, 4, 6, 7]
    for tag in ("validation/loss", "validation/loss/photometricBackward", "train/batch"):
        assert [event.step for event in events.Tensors(tag)] == [7]
    assert "Conv2D" in {node.op for node in events.Graph().node}
    assert not list(Path("work").iterdir())


def test_changed_settings_code_or_data_each_start_afresh_and_say_why(capsys, package):
    labelled_pairs("pairs", 2)
    changes = own() | PAIRS | {"data.validationShare": 0}
    interrupted(changes, at=1)
    for change, reason in (
        (lambda: changes.update(baseLR=0.001), "baseLR (0.004 → 0.001)"),
        (lambda: own(source="GAIN = 2"), "the file src/own.py"),
        (lambda: edit(package / "models/loss.py", "1e-3", "1e-4"), "the code"),
        (lambda: write_flow("pairs/s0/flow.flo", uniform(3, 0)), "the data"),
    ):
        change()
        interrupted(changes, at=1)
        assert f"Starting afresh: {reason} changed" in capsys.readouterr().err
    own(source="GAIN = 2  # A comment.")
    edit(package / "training/loop.py", "# After exit 0", "# After success")
    edit(package / "project/use.py", "count()", "count(1)")
    interrupted(changes | {"snapFreq": 7}, at=2)
    assert "Resuming at step 1" in capsys.readouterr().err


def test_a_finished_run_is_kept_until_dvc_has_recorded_it(capsys, monkeypatch):
    monkeypatch.setenv("DVC_STAGE", "train")
    finished = train(own())
    shutil.rmtree("outputs")  # As DVC does before it runs a stage that it has no record of.
    capsys.readouterr()
    assert identical(train(own()), finished)
    assert "Compiling" not in capsys.readouterr().err
    Path("dvc.lock").write_text(hashlib.md5(Path("outputs/model.keras").read_bytes()).hexdigest())
    workspace.discard_recorded()
    assert not list(Path("work").iterdir())


def test_a_run_grows_its_frames_and_resumes_across_the_change():
    changes = own() | {"iterations": 6, "augment.smallStart": {"until": 0.5, "scale": 0.5}}
    unbroken = train(changes)
    chosen = load_params()
    batches = Batches(chosen, read_prepared("train"), small_steps=small_steps(chosen))
    assert [batches.stacked(batches.positions(step))["flow"].shape[1] for step in (2, 3)] == [16, 32]
    interrupted(changes, at=2)
    assert identical(train(changes), unbroken)


def test_a_kept_run_continued_equals_one_straight_run():
    changes = own() | {"schedule": {"name": "step", "step": {"at": [2, 6]}}, "printFreq": 4, "valFreq": 4}
    straight, validation = train(changes | {"iterations": 8}), Path("metrics/validation.csv").read_text()
    half = train(changes | {"iterations": 4})
    keep("half")
    assert identical(train(changes | {"iterations": 8, "resumeFrom": "half"}), straight)
    assert list(pd.read_csv("metrics/curves.csv")["learningRate"]) == [0.002, 0.001]
    assert Path("metrics/validation.csv").read_text() == validation

    warm = train(changes | {"iterations": 0, "initFrom": "half", "seed": 5})
    assert warm.step == 0
    assert (flat(warm) == flat(half)).all()
    with pytest.raises(SystemExit, match="does not fit the model"):
        train(changes | {"initFrom": "pretrained"})


@pytest.mark.parametrize("loss", ["unsupervised", "census"])
def test_a_label_free_run_never_reads_a_label(loss):
    labelled_pairs("pairs", 3)
    changes = own() | PAIRS | {"loss": {"name": loss}, "iterations": 2, "data.validationShare": 0}
    before = train(changes)
    for n in range(3):
        write_flow(f"pairs/s{n}/flow.flo", uniform(-40, 9))
    assert identical(train(changes), before)


def test_unknown_labels_do_not_poison_training_and_trained_samples_are_not_scored():
    labelled_pairs("pairs", 4)
    for n in range(3):
        write_flow(f"pairs/s{n}/flow.flo", uniform(np.nan, np.inf))
    changes = own() | PAIRS
    assert np.isfinite(flat(train(changes | {"batchSize": 1}))).all()
    shutil.copytree("pairs", "renamed")
    configure(changes=TINY | changes | {"evaluate.path": "renamed"})
    stages("evaluate")
    assert (metrics("evaluate")["samples"], metrics("evaluate")["leftOut"]) == (1, 3)


@pytest.mark.parametrize(("precision", "changes"), [("bfloat16", own), ("float16", dict)])
def test_half_precision_trains_float32_weights(precision, changes):
    short = {"iterations": 30, "snapFreq": 5, "runtime.keepSnapshots": 2, "data.validationShare": 0}
    trained = train(changes() | short | {"runtime.precision": precision})
    saved = checkpoints_in(Path("outputs/checkpoints"))
    assert list(saved) == [0, 25, 30]
    assert {weights.dtype.name for weights in trained.weights.values()} == {"float32"}
    assert np.abs(flat(trained) - flat(read_checkpoint(saved[0]))).max() > 1e-3


def test_a_checkpoint_is_never_unpickled():
    np.savez("a.npz", about=np.array([{}], object))
    with refused("not a checkpoint"):
        read_checkpoint(Path("a.npz"))


@pytest.mark.parametrize("name", ["middlebury", "sintel", "flyingchairs", "kitti2012", "kitti2015"])
def test_a_real_dataset_gives_batches_and_only_the_rest_is_scored(real, name):
    configure(changes=TINY | {"data.format": name, "data.path": real / name, "augment.crop": [256, 256]})
    stages("prepare")
    params, samples = load_params(), read_prepared("train")
    batch = Batches(params, samples).stacked(range(2))
    assert batch["flow"].shape == (2, 256, 256, 2)
    assert np.isfinite(batch["flow"]).any()
    seen = np.array([key for keys in samples.frame_keys() for key in keys], np.uint64)
    scored, left_out = select(params, samples, read_prepared("validation"), seen, Path("scratch"))
    assert (scored.name, len(scored), left_out) == (name, 1, metrics("prepare")["train"])
