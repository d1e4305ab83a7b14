"""Running the model of any run, to score it on samples that its own evaluation did not cover."""

from vection.checkpoints.settings import settings_of
from vection.core.console import VectionError
from vection.core.tasks import SCENEFLOW, Arrays, Predict, one_at_a_time
from vection.experiments.finding import WORKSPACE
from vection.experiments.runs import ONNX, PipelineRun, Pretrained, Run
from vection.metrics.scoring import checked
from vection.params.own_code import is_own
from vection.params.schema import Runtime
from vection.runtime.loading import load
from vection.runtime.onnx_runtime import PRETRAINED_FLOAT, open_onnx


def predictor_of(run: Run, task: str) -> Predict:
    """Load the run's model as a function of one sample.

    Its ONNX file is preferred. That starts sooner, and holds the network as the run's own code defined it.
    """
    if isinstance(run, Pretrained):
        return _pretrained(task)
    if file := run.result(ONNX):
        return checked(one_at_a_time(task, open_onnx(file).predict))
    return checked(one_at_a_time(task, _from_checkpoint(run)))


def _pretrained(task: str) -> Predict:
    """Load the pretrained weights for flow or for scene flow."""
    if task == "flow":  # In float32, as the models that it is compared with are.
        return one_at_a_time(task, open_onnx(PRETRAINED_FLOAT).predict)
    if task != "sceneflow":
        raise VectionError(f"there are no pretrained weights for {task}")
    model = load(task="sceneflow")

    def predict(sample: Arrays) -> Arrays:
        found = model(*(sample[name] for name in SCENEFLOW.inputs))
        return {name: getattr(found, name) for name in SCENEFLOW.outputs}

    return predict


def _from_checkpoint(run: Run) -> Predict:
    """Build the run's network in TensorFlow from its checkpoint, as a function of batches."""
    file = run.checkpoint_file()
    if not (file and run.checkpoint):
        way = (
            "Fetch them with `dvc pull --all-commits`"
            if isinstance(run, PipelineRun)
            else "Export it as onnx"
        )
        raise VectionError(f"{run.name} has neither a {ONNX} nor a checkpoint here. {way}.")
    network = run.checkpoint.params["model"]["name"]
    if is_own(network) and isinstance(run, PipelineRun) and run.name != WORKSPACE:
        raise VectionError(
            f"{run.name} has no {ONNX}, and its network {network} may differ from the one now in src/. "
            "Run it again with onnx in export.formats."
        )
    params = settings_of(run.checkpoint, file)

    # These imports start TensorFlow, which takes seconds.
    from vection.models.building import build_model, frozen_predictor, settled
    from vection.models.weights import load_weights
    from vection.training.devices import use_for_inference

    use_for_inference(Runtime())
    model = build_model(settled(params))
    load_weights(model, run.checkpoint, file)
    return frozen_predictor(params.task, model)
