"""The evaluate stage: load the trained model, score it and the baselines, and write the results."""

from contextlib import nullcontext

from vection.checkpoints.archive import checkpoints_in, read_checkpoint, weights_digest
from vection.core import paths
from vection.core.tasks import Predict
from vection.core.timing import stage_seconds
from vection.data.dataset_format import is_empty
from vection.data.manifest import read_prepared
from vection.evaluation.evaluating import evaluate
from vection.evaluation.tracked import tracked
from vection.formats.files import fresh_folder, write_json
from vection.models.building import build_model, graph_predictor
from vection.models.cpu import without_opencv_threads
from vection.models.flat_graph import flat_function
from vection.models.grappler import worth_optimising
from vection.models.network import Network
from vection.models.weights import load_weights
from vection.params.schema import Params
from vection.training.trained import load_trained
from vection.training.workspace import discard_recorded


def run(params: Params) -> None:
    """Score the trained model, and write the evaluate stage's outputs."""
    discard_recorded()
    train = read_prepared("train")
    validation = read_prepared("validation")
    params, model, last = load_trained(params)

    # Only a run that scores its own held-out scenes knows by now how much it will predict.
    own_scenes = params.data.only_synthetic and is_empty(params.evaluate.path) and params.task != "driving"
    optimised = not own_scenes or worth_optimising(validation.pixels())

    def predictor(network: Network) -> Predict:
        return graph_predictor(params.task, flat_function(params, network), optimised)

    predictors = {"model": predictor(model)}
    first, *later = checkpoints_in(paths.CHECKPOINTS).values()
    if (params.init_from or params.resume_from) and later:
        initial = build_model(params)
        load_weights(initial, read_checkpoint(first), first)
        predictors["initial"] = predictor(initial)
    # Small samples are scored side by side already.
    threads = nullcontext() if optimised else without_opencv_threads()
    with threads, fresh_folder(paths.EVALUATION) as folder:
        figures = evaluate(params, train, validation, predictors, last, folder)
        figures |= {"weights": weights_digest(model.get_weights()), "seconds": stage_seconds()}
        write_json(folder / "figures.json", figures)
    write_json(paths.METRICS / "evaluate.json", tracked(params.task, figures))
