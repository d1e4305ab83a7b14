import json
from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.checkpoints.archive import Checkpoint, History
from vection.core.tasks import TASKS
from vection.data.manifest import read_prepared, write_prepared
from vection.data.preparing import prepare
from vection.evaluation import evaluating, verdicts
from vection.evaluation.tracked import tracked
from vection.formats.images import write_image
from vection.metrics.verdict import Verdict

from tests.support import frames, labelled_pairs, params, picture, refused, uniform


@pytest.fixture(autouse=True)
def _few_fixed_scenes(monkeypatch):
    monkeypatch.setattr(verdicts, "FIXED_SCENES", 4)


def constant(right):
    return lambda batch: {"flow": np.stack([uniform(right, 0, *x.shape[:2]) for x in batch["frame1"]])}


def evaluated(predictors, recipe="compact", changes=None, seen=False):
    """On the data in `d`, unless the `changes` say otherwise. With `seen`, it was trained on."""
    chosen = params(recipe, {"data.format": "auto", "data.path": "d", "evaluate.path": "d"} | (changes or {}))
    for folder in ("out", "data/prepared", "data/raw"):
        Path(folder).mkdir(parents=True)
    write_prepared(Path("data/prepared"), prepare(chosen.task, chosen.data, Path("data/prepared")))
    train, validation = read_prepared("train"), read_prepared("validation")
    keys = np.array([key for keys in train.frame_keys() for key in keys if seen], np.uint64)
    last = Checkpoint(0, {}, History(), {}, [], keys, {})
    return json.loads(
        json.dumps(evaluating.evaluate(chosen, train, validation, predictors, last, Path("out")))
    )


def evaluate(trained, initial):
    """Evaluate in Sintel's format, with the truth (2, 0), networks that predict a constant flow."""
    for scene in (0, 1):
        for seed, rendering in enumerate(("clean", "final"), 2 * scene):
            frames(f"d/training/{rendering}/s{scene}", 2, "frame_{:04}.png", seed=seed)
        write_flow(f"d/training/flow/s{scene}/frame_0000.flo", uniform(2, 0))
    return evaluated({"model": constant(trained), "initial": constant(initial)})


def test_each_pass_is_reported_beside_the_pooled_figures(capsys):
    figures = evaluate(trained=3, initial=5)
    assert (figures["epe"], figures["samples"]) == (1, 4)
    for rendering in ("clean", "final"):
        assert (figures[rendering]["epe"], figures[rendering]["samples"]) == (1, 2)
        assert figures["baselines"]["zero"][rendering]["epe"] == 2
        assert figures["validation"][rendering]["samples"] == 1
    classical = figures["baselines"]["dis"]
    assert classical["clean"]["epe"] != classical["final"]["epe"]
    assert classical["epe"] == pytest.approx(
        (classical["clean"]["epe"] + classical["final"]["epe"]) / 2, abs=1e-5
    )
    for text in (capsys.readouterr().err, Path("out/report.html").read_text()):
        assert "The final pass" in text
    assert figures["verdicts"]["initial"]["scenes"] == 2  # A scene's two passes are no separate evidence.
    assert tracked("flow", figures)["final"] == {"epe": 1}


@pytest.mark.parametrize(
    ("trained", "word", "start"),
    [(3, "better", "Verdict"), (5.01, "no better", "Verdict"), (7, "worse", "warning")],
)
def test_the_verdict_has_its_folder_samples_and_interval(trained, word, start, capsys):
    labelled_pairs("d", 5)
    figures = evaluated({"model": constant(trained), "initial": constant(5)})
    change = f"{trained - 5:+.3g}"
    line = (
        f"the model is {word} than its starting weights on d: epe is {trained - 2:.4g} against 3, "
        f"over 5 samples (95% interval of the change: {change} to {change})."
    )
    assert f"{start}: {line}" in capsys.readouterr().err
    assert line in Path("out/report.html").read_text()
    assert list(figures["verdicts"]) == ["initial", "dis", "forgot"]
    assert figures["verdicts"]["dis"]["word"] == "worse"
    few = tracked("flow", figures)
    assert list(few) == ["dataset", "epe", "fl", "samples", "verdict", "verdictAgainst", "baselines"]
    assert few["verdictAgainst"] == "initial"
    assert (few["dataset"], few["verdict"], few["baselines"]["initial"]) == ("d", word, {"epe": 3})


@pytest.mark.parametrize(("elsewhere", "forgot"), [(0, "none"), (500, "some")])
def test_a_better_model_may_have_forgotten(elsewhere, forgot):
    def learnt(here, there):
        return lambda batch: constant(here if batch["frame1"].shape[1] == 48 else there)(batch)

    labelled_pairs("d", 4)
    figures = evaluated({"model": learnt(3, elsewhere), "initial": learnt(5, 0)})
    assert (figures["verdict"], figures["verdicts"]["forgot"]["word"]) == ("better", forgot)


@pytest.mark.parametrize(("task", "figure"), [("sceneflow", "sf"), ("driving", "steerMae")])
def test_the_other_tasks_have_fixed_scenes_too(task, figure):
    def always(value):
        def predict(batch):
            count, *size, _ = batch[TASKS[task].frames[0]].shape
            return {name: np.full((count, *p.sized(*size)), value) for name, p in TASKS[task].outputs.items()}

        return predict

    forgot = verdicts.forgetting(task, always(500.0), always(0.0))["forgot"]
    assert (forgot["figure"], forgot["samples"]) == (figure, 4)
    assert forgot["after"] > forgot["before"]


def test_a_far_higher_error_is_a_warning_though_one_sample_shows_it(capsys):
    labelled_pairs("d", 1)
    evaluated({"model": constant(9), "initial": constant(3)})
    assert "warning: too few to tell how the model compares with its starting" in capsys.readouterr().err


def test_samples_that_were_trained_on_decide_no_verdict():
    labelled_pairs("d", 10)
    predictors = {"model": constant(3), "initial": constant(5)}
    figures = evaluated(predictors, changes={"evaluate.split": "all"}, seen=True)
    assert (figures["samples"], figures["verdicts"]["initial"]["samples"]) == (10, 1)
    assert figures["verdict"] == "too few to tell"


def test_the_headline_of_a_synthetic_run_is_its_held_out_scenes_and_the_real_pair_is_beside_it(capsys):
    data = {"data.format": "synthetic", "data.path": "data/raw", "data.synthetic": {"scenes": 60}}
    figures = evaluated({"model": constant(0)}, changes=data | {"evaluate.path": "data/raw"})
    assert (figures["dataset"], figures["samples"]) == ("synthetic", 6)
    assert figures["epe"] == figures["baselines"]["zero"]["epe"]
    assert tracked("flow", figures)["motorcycle"] == {"epe": pytest.approx(34.34, abs=0.01)}
    assert figures["baselines"]["dis"]["motorcycle"]["epe"] == pytest.approx(2.63, abs=0.05)
    assert tracked("flow", figures)["onRealFrames"] == "fails"
    assert capsys.readouterr().err.splitlines()[-1].startswith("warning: the model fails on real frames")


def test_advice_names_the_test_set_that_is_set(capsys):
    labelled_pairs("d", 2)
    evaluated(
        {"model": constant(3)},
        changes={"data.format": "synthetic", "data.path": "data/raw", "data.synthetic": {"scenes": 9}},
    )
    assert "A small change needs far more. Add samples to d." in capsys.readouterr().err


def test_a_fall_of_the_error_is_never_called_forgetting(monkeypatch):
    unclear = Verdict("too few to tell", "epe", before=3.39, after=2.48, samples=24, scenes=24)
    monkeypatch.setattr(verdicts, "judge", lambda *arguments: unclear)
    assert verdicts.forgetting("flow", constant(0), constant(0))["forgot"]["word"] == "none"


def test_figures_are_grouped_by_the_users_own_columns():
    table = labelled_pairs("d", 3) / "pairs.csv"
    lines = table.read_text().splitlines()
    table.write_text("\n".join(f"{a},{b}" for a, b in zip(lines, ["camera", "007", "007", "8"], strict=True)))
    groups = evaluated({"model": constant(3)})["byColumn"]["camera"]
    assert {name: (row["samples"], row["model"], row["zero"]) for name, row in groups.items()} == {
        "007": (2, 1, 2),
        "8": (1, 1, 2),
    }
    assert "epe by camera" in Path("out/report.html").read_text()


@pytest.mark.parametrize(("gain", "word"), [(0, "constant"), (0.8, "better"), (-1, "worse")])
def test_a_policy_is_judged_against_constant_controls(gain, word, capsys):
    lines = ["image,steer"]
    for n, steer in enumerate(np.resize([-0.5, 0, 0.5], 20)):
        write_image(Path(f"d/{n}.png"), picture(seed=n) // 64 + np.uint8(100 + 100 * steer))
        lines.append(f"{n}.png,{steer}")
    Path("d/log.csv").write_text("\n".join(lines))

    def policy(batch):
        steer = gain * (batch["image"].mean((1, 2, 3)) / 100 - 1) - 0.002
        return {"steer": steer, "throttle": 0 * steer, "brake": 0 * steer}

    assert evaluated({"model": policy}, "pilot")["verdict"] == word
    assert ("warning: the policy is constant: it steers -0.002" in capsys.readouterr().err) == (gain == 0)


def test_a_model_that_predicts_nan_is_not_scored():
    with refused("NaN"):
        evaluate(trained=np.nan, initial=3)
