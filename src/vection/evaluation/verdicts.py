"""What the evaluate stage concludes, for the report, the model card and `vection predict` to repeat."""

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

SCENES = 24
_FIXED = DataParams.model_validate(
    {
        "synthetic": {"scenes": 2 * SCENES, "size": (192, 256), "maxSpeed": 48, "style": "full", "routes": 1},
        "validationShare": 0.5,
    }
)
"""Its held-out scenes are ones that no setting trains on."""


def against_baselines(samples: Manifest, lines: Mapping[str, Lines]) -> dict[str, Figures]:
    """The `model` against the `initial` weights, if there are any; and then against the best baseline."""
    found = {
        name: verdict
        for name, rival in lines.items()
        if name != "model" and (verdict := judge(samples.task, lines["model"], rival, samples.scenes()))
    }
    baselines = sorted((name for name in found if name != "initial"), key=lambda name: found[name].before)
    rivals = {"initial": START} | {name: f"the baseline `{name}`" for name in baselines[:1]}
    return {
        name: asdict(verdict) | {"text": verdict.text(rival, samples.title), "alarming": verdict.alarming}
        for name, rival in rivals.items()
        if (verdict := found.get(name))
    }


def forgetting(task: str, model: Predict, initial: Predict) -> dict[str, Figures]:
    """What training did to the error on synthetic scenes that are the same for every run."""
    with TemporaryDirectory() as scratch:
        scenes = prepare(task, _FIXED, Path(scratch))
        scenes = scenes.select((scenes.table["split"] == "validation").to_numpy()).spread(SCENES)
        after, before = (measure_in_batches(scenes, predict) for predict in (model, initial))
    if not (verdict := judge(task, after, before, scenes.scenes())):
        return {}
    word = {"worse": "some", "too few to tell": "perhaps some"}.get(verdict.word, "none")
    text = f"the model forgot {word} of what it knew: on fixed synthetic scenes, {verdict.evidence}."
    alarming = verdict.after > RUINED * verdict.before  # A specialist may well lose a little elsewhere.
    return {"forgot": asdict(verdict) | {"word": word, "text": text, "alarming": alarming}}
