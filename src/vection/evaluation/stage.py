"""The evaluate stage: from the train stage's outputs to predictors, and from their figures to files."""

from vection.checkpoints.archive import checkpoints_in, read_checkpoint
from vection.core import paths
from vection.data.manifest import read_prepared
from vection.evaluation.evaluating import evaluate
from vection.evaluation.tracked import tracked
from vection.formats.files import fresh_folder, write_json
from vection.models.building import build_model, frozen_predictor
from vection.models.weights import load_weights
from vection.params.schema import Params
from vection.training.trained import load_trained


def run(params: Params) -> None:
    splits = read_prepared("train"), read_prepared("validation")
    params, model, last = load_trained(params)
    predictors = {"model": frozen_predictor(params.task, model)}
    first, *later = checkpoints_in(paths.CHECKPOINTS).values()
    if (params.init_from or params.resume_from) and later:
        load_weights(initial := build_model(params), read_checkpoint(first), first)
        predictors["initial"] = frozen_predictor(params.task, initial)
    with fresh_folder(paths.EVALUATION) as folder:
        figures = evaluate(params, *splits, predictors, last, folder)
    write_json(paths.METRICS / "evaluate.json", tracked(params.task, figures))
