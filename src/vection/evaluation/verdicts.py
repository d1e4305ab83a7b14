"""Judging a trained model: whether it beats the baselines, has forgotten, or fails on real images.

The evaluation report, the model card and `vection predict` all repeat these verdicts.
"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from vection.core.tasks import Figures, Predict
from vection.data.manifest import Manifest
from vection.data.preparing import prepare
from vection.evaluation.batching import measure_in_batches
from vection.metrics.verdict import RUINED, START, Lines, judge
from vection.params.data import DataParams

FIXED_SCENES = 24
_FIXED_DATA = DataParams.model_validate(
    {
        "synthetic": {
            "scenes": 2 * FIXED_SCENES,
            "size": (192, 256),
            "maxSpeed": 48,
            "style": "full",
            "routes": 1,
        },
        "validationShare": 0.5,
    }
)
"""The data on which forgetting is measured. No setting trains on its held-out scenes."""
FAILED_TRANSFER = 2
"""A model fails on real frames if its error is so many times OpenCV's. One pair shows no smaller gap."""


def against_baselines(samples: Manifest, lines: Mapping[str, Lines], advice: str) -> dict[str, Figures]:
    """Judge whether a model beats the best baseline and, if it was fine-tuned, its starting weights.

    Args:
        lines: each method's figures for each sample.
        advice: how to get more samples, should they be too few.

    Returns:
        The verdicts by the rival's name.
    """
    found = {
        name: verdict
        for name, rival in lines.items()
        if name != "model" and (verdict := judge(samples.task, lines["model"], rival, samples.scenes()))
    }
    baselines = sorted((name for name in found if name != "initial"), key=lambda name: found[name].before)
    rivals = {"initial": START} | {name: f"the baseline `{name}`" for name in baselines[:1]}
    return {
        name: asdict(verdict)
        | {"text": verdict.text(rival, samples.title, advice), "alarming": verdict.alarming}
        for name, rival in rivals.items()
        if (verdict := found.get(name))
    }


def forgetting(task: str, model: Predict, initial: Predict) -> dict[str, Figures]:
    """Judge whether fine-tuning raised the error on a fixed set of synthetic scenes."""
    with TemporaryDirectory() as scratch:
        scenes = prepare(task, _FIXED_DATA, Path(scratch))
        scenes = scenes.select((scenes.table["split"] == "validation").to_numpy()).spread(FIXED_SCENES)
        after, before = (measure_in_batches(scenes, predict) for predict in (model, initial))
    verdict = judge(task, after, before, scenes.scenes())
    if not verdict:
        return {}
    if verdict.word == "worse":
        word = "some"
        finding = "forgot some of what it knew"
    elif verdict.word == "too few to tell" and verdict.after > verdict.before:
        word = "perhaps some"
        finding = "may have forgotten some of what it knew"
    else:
        word = "none"
        finding = "shows no sign of forgetting"
    text = f"the model {finding}: on fixed synthetic scenes, {verdict.evidence}."
    alarming = verdict.after > RUINED * verdict.before  # A specialist may well lose a little elsewhere.
    return {"forgot": asdict(verdict) | {"word": word, "text": text, "alarming": alarming}}


def transfer(figure: str, error: float, opencv_error: float, crop: tuple[int, int]) -> dict[str, Figures]:
    """Return a failing verdict if the model's error on the built-in real pair is far above OpenCV's.

    Args:
        figure: the name of the two errors, such as `epe`.
        crop: the (height, width) of the model's training examples.
    """
    if error <= FAILED_TRANSFER * opencv_error:
        return {}
    text = (
        f"the model fails on real frames: on a real pair of 741×500 pixels, {figure} is {error:.4g} against "
        f"OpenCV's {opencv_error:.4g}. It saw only synthetic scenes of {crop[1]}×{crop[0]}, so its other "
        "figures hold for those only. Train it for longer, or on larger frames (data.synthetic.size and "
        "augment.crop)."
    )
    found = {"word": "fails", "figure": figure, "before": opencv_error, "after": error}
    return {"transfer": found | {"text": text, "alarming": True}}
