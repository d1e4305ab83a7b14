"""`vection predict`: load the model, and hand over to its task."""

from pathlib import Path

from vection.cli.models import ModelChoice
from vection.core.console import say
from vection.formats.files import require
from vection.formats.outputs import refuse_overwriting
from vection.runtime.flow import predict as flow
from vection.runtime.options import PredictOptions
from vection.runtime.sceneflow import predict as sceneflow


def predict_files(inputs: list[Path], output: str, choice: ModelChoice, options: PredictOptions) -> None:
    for file in inputs:
        require(file)
    if options.stereo:
        options.refuse(("sceneflow",), "and --stereo exclude each other")
    four_views = options.sceneflow or len(inputs) == 4
    task = "stereo" if options.stereo else "sceneflow" if four_views else None
    model = choice.load(task, inputs[0] if len(inputs) == 1 else None)
    refuse_overwriting([Path(output)], [*inputs, model.path])
    if model.task != "flow":
        options.refuse(("pairing", "keep_gaps"), "needs a flow model")
    if model.task not in ("stereo", "sceneflow"):
        options.refuse(("raw",), "needs --stereo, or a scene-flow model")
    if model.task == "driving":
        options.refuse(("save",), "does not apply to a driving model")
        from vection.runtime.driving import predict as driving  # Reading logs takes more libraries.

        driving.predict(model, inputs, output, options)
    else:
        (flow if model.task == "flow" else sceneflow).predict(model, inputs, output, options)
    say(f"Wrote {output}")
