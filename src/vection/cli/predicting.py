"""`vection predict`: load the model, and hand over to its task."""

from pathlib import Path

from vection import paths
from vection.cli.options import PredictOptions
from vection.cli.predict_flow import predict_flow
from vection.cli.predict_sceneflow import predict_scene_flow
from vection.console import VectionError, say
from vection.formats.files import require
from vection.inference.models import load


def predict_files(
    inputs: list[Path],
    output: str,
    path: Path | None,
    fast: bool,
    max_side: int | None,
    options: PredictOptions,
) -> None:
    if Path(output).resolve() in [require(file).resolve() for file in inputs]:
        raise VectionError(f"{output} is also an input, and would be overwritten. Choose another name.")
    model = load(path, fast=fast, max_side=max_side)
    if model.task == "driving":
        raise VectionError(
            f"{path} is a driving model; predict needs one for flow or scene flow. Try `vection drive`."
        )
    say(f"Using {path or 'the ready weights'} ({model.card['model']}, {model.task})")
    if path is None and paths.EXPORT.is_dir():
        say(f"For the model that you trained, add --model {paths.EXPORT}")
    {"flow": predict_flow, "sceneflow": predict_scene_flow}[model.task](model, inputs, output, options)
    say(f"Wrote {output}")
