"""`vection predict`: loading the model, and handing the inputs to the code for its task."""

from pathlib import Path

from vection.cli.models import ModelChoice
from vection.core.console import say
from vection.formats.files import require
from vection.formats.outputs import refuse_overwriting
from vection.runtime.flow import predict as flow
from vection.runtime.options import PredictOptions
from vection.runtime.sceneflow import predict as sceneflow


def predict_files(inputs: list[Path], output: str, choice: ModelChoice, options: PredictOptions) -> None:
    """Load the model that suits the inputs and options, run it on them, and write `output`."""
    for file in inputs:
        require(file)
    if options.stereo:
        options.refuse(("sceneflow",), "and --stereo exclude each other")
    model = choice.load(_task_asked_for(inputs, options), inputs[0] if len(inputs) == 1 else None)
    refuse_overwriting([Path(output)], [*inputs, model.path])
    if model.task != "flow":
        options.refuse(("pairing", "keep_gaps"), "needs a flow model")
    if model.task not in ("stereo", "sceneflow"):
        options.refuse(("raw",), "needs --stereo, or a scene-flow model")
    if model.task == "driving":
        options.refuse(("save",), "does not apply to a driving model")
        from vection.runtime.driving import predict as driving  # Reading logs takes more libraries.

        driving.predict(model, inputs, output, options)
    elif model.task == "flow":
        flow.predict(model, inputs, output, options)
    else:
        sceneflow.predict(model, inputs, output, options)
    say(f"Wrote {output}")


def _task_asked_for(inputs: list[Path], options: PredictOptions) -> str | None:
    """Return `stereo` or `sceneflow` if the options or four views ask for it, and otherwise None."""
    if options.stereo:
        return "stereo"
    return "sceneflow" if options.sceneflow or len(inputs) == 4 else None
