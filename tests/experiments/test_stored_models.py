"""Kept models and exports: what travels with them, and comparing them by running them."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from vection.experiments import keep as keeping
from vection.pipeline import compare

from tests.projects import commit, run
from tests.support import TINY, frames, labelled_pairs, params, refused, stages
from tests.training.runs import PAIRS, own, train

CONSTANT = """
<ir_version: 9, opset_import: ["" : 18]>
constant (uint8[n,h,w,3] frame1, uint8[n,h,w,3] frame2) => (float[n,h,w,2] flow)
<float[3,2] nothing = {0, 0, 0, 0, 0, 0}, float[2] motion = {%s, 0}>
{ pixels = Cast<to = 1>(frame1)  zero = MatMul(pixels, nothing)  flow = Add(zero, motion) }
"""
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def _without_dvc(monkeypatch):
    monkeypatch.setattr(keeping, "_dvc", lambda *arguments: True)


def constant_export(name, right):
    """An export that predicts the flow (right, 0). The truth of `labelled_pairs` is (2, 0)."""
    Path(name).mkdir()
    onnx.save(onnx.parser.parse_model(CONSTANT % right), f"{name}/model.onnx")
    Path(name, "card.json").write_text(json.dumps({"params": params().model_dump(mode="json")}))


def test_exports_and_the_pretrained_weights_are_scored_on_any_test_set(cli):
    labelled_pairs("pairs", 5)
    constant_export("far", 6)
    constant_export("near", 3)
    table = compare("far", "near", "pretrained", data="pairs")
    assert table["value"].tolist()[:2] == [4, 1]
    assert table.loc[2, "value"] < 0.2
    assert table.loc[1, ["change", "model", "settings"]].tolist() == [-0.75, "better", "too few to tell"]
    assert table.attrs == {"metric": "epe", "dataset": "pairs", "samples": 5, "scenes": 5}
    assert "name a test set with --data" in cli("compare", "far", "near", fails=True)
    assert "gone does not exist" in cli("compare", "far", "near", "--data", "gone", fails=True)
    wrong = cli("compare", "far", "near", "--data", "pairs", "--format", "kiti", fails=True)
    assert wrong.startswith("error: --format must be one of")


def test_the_page_in_a_browser(cli):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    labelled_pairs("pairs", 4)
    constant_export("far", 32)
    constant_export(MARKUP, 3)
    cli("compare", "far", MARKUP, "--data", "pairs", "-o", "compare.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page = browser.new_page()
        page.goto(Path("compare.html").absolute().as_uri())
        assert page.locator("h2").all_inner_texts() == [
            f"Where {MARKUP} is most improved",
            f"Where {MARKUP} is most worsened",
        ]
        assert page.locator("img").count() == 9
        assert {" ".join(text.split()) for text in page.locator(".scale").all_inner_texts()} == {"0 30 px"}


def test_figures_verdicts_and_the_training_commit_travel_with_a_kept_model(cli):
    labelled_pairs("pairs", 10)
    changes = own() | PAIRS | {"data.validationShare": 0.5, "evaluate.path": "pairs"}
    train(changes | {"iterations": 0})
    run("git", "init")
    commit("The code that trains")
    trained_at = run("git", "rev-parse", "HEAD").strip()
    train(changes | {"baseLR": 10, "snapFreq": 2})
    stages("evaluate", "export")
    commit("An unrelated later commit")

    warning = "warning: the model is worse than the baseline"
    assert warning in cli("keep", "ruined").err
    assert warning in cli("export", "ruined", "-o", "shipped").err
    card = json.loads(Path("shipped/card.json").read_text())
    assert (card["commit"], card["metrics"]["verdict"]) == (trained_at, "worse")
    assert "params.yaml" in card["uncommitted"]
    assert warning in cli("predict", *frames("in", 2), "-o", "a.flo", "--model", "ruined").err

    assert "have not been evaluated" in cli("keep", "early", "--step", "2").err
    assert [file.name for file in Path("models/early").iterdir()] == ["checkpoint.npz"]
    table = compare("ruined", "shipped", "early")
    scored = pd.read_csv("outputs/evaluation/samples.csv")
    assert table.attrs["samples"] == len(scored) == 5
    np.testing.assert_allclose(table["value"][:2], scored["epe"].mean(), rtol=1e-4)
    assert table.loc[2, "value"] != pytest.approx(table.loc[0, "value"])
    assert compare("ruined", "pretrained", data="pairs").attrs["samples"] == 5  # The others were trained on.


def test_an_evaluation_of_earlier_weights_is_not_kept(cli):
    changes = own() | {"evaluate.split": "validation"}
    train(changes)
    stages("evaluate")
    train(changes | {"seed": 1})
    assert "have not been evaluated" in cli("keep", "new").err


def test_models_of_two_tasks_are_refused():
    constant_export("flow", 1)
    Path("policy").mkdir()
    Path("policy/card.json").write_text(json.dumps({"params": params("pilot").model_dump(mode="json")}))
    with refused("flow is a flow model, and policy is a driving model"):
        compare("flow", "policy", data=".")


@pytest.mark.slow
def test_predict_exports_a_kept_model_that_has_no_onnx_file_once(cli):
    train(TINY)
    cli("keep", "mine")
    for exported in (True, False):
        said = cli("predict", *frames("in", 2), "-o", "a.flo", "--model", "mine").err
        assert ("is exported first" in said) == exported


def test_two_exports_of_one_run_are_both_compared():
    """Their cards are equal if they hold different steps, so neither may be dropped as a repeat."""
    labelled_pairs("pairs", 5)
    constant_export("other", 6)
    for name, right in (("best", 3), ("last", 4)):
        constant_export(name, right)
        card = Path(name, "card.json")
        card.write_text(json.dumps(json.loads(card.read_text()) | {"commit": "abc", "uncommitted": []}))
    table = compare("other", "best", "last", data="pairs")
    assert dict(zip(table["name"], table["value"], strict=True)) == {"other": 4, "best": 1, "last": 2}


@pytest.mark.parametrize("source", [(), ("--from", "workspace")])
def test_keeping_before_any_training_says_what_to_do(cli, source):
    assert "Run `dvc repro` first" in cli("keep", "mine", *source, fails=True)
