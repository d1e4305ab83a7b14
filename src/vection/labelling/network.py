"""Running a kept model as a teacher. Importing this starts TensorFlow."""

from pathlib import Path

import vection
from vection.checkpoints.archive import Checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.core.console import VectionError
from vection.core.tasks import TASKS, Arrays, Predict, one_at_a_time
from vection.labelling.sceneflow import from_flow
from vection.metrics.scoring import checked
from vection.models.building import build_model, frozen_predictor
from vection.models.tasks import MODELS
from vection.models.weights import load_weights
from vection.params.schema import Params
from vection.runtime.rescaling import at_size, fit_within
from vection.training.devices import inference_precision, use_for_inference


def open_teacher(params: Params, checkpoint: Checkpoint, path: Path) -> Predict:
    """Load the teacher, and return a function from a sample of `params.task` to its labels.

    The teacher works at no more than `data.labelling.maxSide`, and the labels are scaled to the sample's
    size. A flow model can label scene flow too, by matching the left view with each of the other three.
    """
    if params.data.teacher == "pretrained" and params.task != "flow":
        return _pretrained(params.task, params.data.labelling.max_side)
    teacher = settings_of(checkpoint, path)
    if teacher.task not in (params.task, "flow"):
        raise VectionError(
            f"{paths.PARAMS}: data.teacher: {params.data.teacher} is a {teacher.task} model, "
            f"and cannot label {params.task} data"
        )
    if teacher.model.name in MODELS[params.task]:  # Its weights fit this task's own form of the network.
        teacher = teacher.model_copy(update={"task": params.task})
    use_for_inference(params.runtime)
    model = build_model(teacher, inference_precision(params.runtime))
    load_weights(model, checkpoint, path)
    predict = checked(one_at_a_time(teacher.task, frozen_predictor(teacher.task, model)))

    def within_limit(sample: Arrays) -> Arrays:
        size = fit_within(sample[TASKS[teacher.task].frames[0]], params.data.labelling.max_side)
        return at_size(teacher.task, predict, size)(sample)

    return within_limit if teacher.task == params.task else from_flow(within_limit)


def _pretrained(task: str, max_side: int | None) -> Predict:
    """Load the pretrained model, with its geometric checks, as a function that labels one sample."""
    model = vection.load(task=task, max_side=max_side)
    return lambda sample: model(*(sample[name] for name in TASKS[task].inputs))._asdict()
