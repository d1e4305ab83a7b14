"""Running a kept model as a teacher. Importing this starts TensorFlow."""

from pathlib import Path

import vection
from vection import paths, tasks
from vection.console import VectionError
from vection.inference.rescaling import at_size, fit_within
from vection.params.schema import Params
from vection.runs.checkpoints import Checkpoint
from vection.runs.settings import settings_of
from vection.scoring import checked
from vection.tasks import Arrays, Predict
from vection.teaching.task import teaching_of
from vection.training.devices import inference_precision, use_for_inference
from vection.training.models import build_model, frozen_predictor
from vection.training.task import learning_of
from vection.training.weights import load_weights


def open_teacher(params: Params, checkpoint: Checkpoint, path: Path) -> Predict:
    """From a sample of `params.task` to its labels, at the sample's size."""
    if params.data.teacher == "pretrained" and params.task != "flow":
        return _ready(params.task, params.data.labelling.max_side)
    own = settings_of(checkpoint, path)
    if own.task not in (params.task, "flow"):
        raise VectionError(
            f"{paths.PARAMS}: data.teacher: {params.data.teacher} is a {own.task} model, and cannot label "
            f"{params.task} data"
        )
    if own.model.name in learning_of(params.task).MODELS:  # Its weights fit this task's own form of it.
        own = own.model_copy(update={"task": params.task})
    use_for_inference(params.runtime)
    model = build_model(own, inference_precision(params.runtime))
    load_weights(model, checkpoint, path)
    predict = checked(tasks.one_at_a_time(own.task, frozen_predictor(own.task, model)))

    def within_limit(sample: Arrays) -> Arrays:
        size = fit_within(sample[tasks.data(own.task).FRAMES[0]], params.data.labelling.max_side)
        return at_size(own.task, predict, size)(sample)

    return within_limit if own.task == params.task else teaching_of(params.task).from_flow(within_limit)


def _ready(task: str, max_side: int | None) -> Predict:
    """What `vection.load` makes of the ready weights. Its geometry mends much that the network gets wrong."""
    model = vection.load(task=task, max_side=max_side)
    return lambda sample: model(*(sample[name] for name in tasks.signature(task).INPUTS))._asdict()
