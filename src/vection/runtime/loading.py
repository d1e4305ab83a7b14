"""Find an exported model and wrap it for the task that is asked of it, as `vection.load` does."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, overload

from vection.core import paths
from vection.core.console import VectionError
from vection.core.tasks import TASKS
from vection.runtime.driving.model import DrivingModel
from vection.runtime.model import Model
from vection.runtime.onnx_runtime import PRETRAINED_FLOAT, PRETRAINED_FOR_CPU, open_onnx
from vection.runtime.sceneflow.models import FromFlow, Stereo

EXPORTS = paths.PRETRAINED / "exports"
STEREO_TASKS = ("stereo", "sceneflow")
"""The tasks that a flow model can also do, by matching the two views of a stereo rig."""
ONNX_NAMES = ("model.onnx", "model-fixed.onnx", "model-int8.onnx")
"""The ONNX files that an export folder can hold, in order of preference."""
_OTHER_FORMATS = {".tflite": "a LiteRT model", ".keras": "a Keras model", ".npz": "a training checkpoint"}
"""The other model files that vection writes, by suffix."""


@overload
def load(
    path: str | PathLike[str] | None = None,
    *,
    task: Literal["flow", "driving"] | None = None,
    fast: bool = False,
    max_side: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Model: ...
@overload
def load(
    path: str | PathLike[str] | None = None,
    *,
    task: str | None,
    fast: bool = False,
    max_side: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Any: ...
def load(
    path: str | PathLike[str] | None = None,
    *,
    task: str | None = None,
    fast: bool = False,
    max_side: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Any:
    """Load an exported model, ready to be called on images.

    Its results always have the size of the images given, and are measured in their pixels, whatever size
    the network works at.

    Args:
        path: an export folder or an `.onnx` file. The default is the pretrained flow model.
        task: `stereo` or `sceneflow`, to get those from a flow model. The default is the export's own task.
        fast: work at a fraction of the images' height and width.
        max_side: work at a size whose longer side is at most this many pixels.
        device: `cpu`, `cuda`, `tensorrt`, `openvino` or `coreml`. `auto` tries `cuda` and then `cpu`.
        threads: how many CPU threads the network may use. The default is one for each core. Stereo
            matching also uses a second core, unless you call `cv2.setNumThreads(1)`.

    Returns:
        A callable model for the task.

    Raises:
        VectionError: if the file is missing or unusable, or cannot do that task on that device.
    """
    if task not in (None, *TASKS, *STEREO_TASKS):
        raise VectionError(f"task must be flow, stereo, sceneflow or driving, not {task!r}")

    if path is None:
        session = open_onnx(PRETRAINED_FLOAT, device, threads, for_cpu=PRETRAINED_FOR_CPU)
    else:
        session = open_onnx(_onnx_file(Path(path)), device, threads)
    exported = session.card["task"]
    model = (DrivingModel if exported == "driving" else Model)(session, fast, max_side)
    if (exported == "flow" and task in STEREO_TASKS) or (exported, task) == ("sceneflow", "stereo"):
        return Stereo(model) if task == "stereo" else FromFlow(model, Stereo(model))
    if task not in (None, exported):
        raise VectionError(f"{path or 'the pretrained network'} is a {exported} model, and cannot do {task}")
    return model


def _onnx_file(path: Path) -> Path:
    """Return the ONNX file that `path` names, or the first of `ONNX_NAMES` in the export folder `path`."""
    if not path.exists():
        raise VectionError(f"{path} does not exist. `dvc repro` makes an export, and `dvc pull` fetches one.")
    _refuse_other_formats(path)
    if not path.is_dir():
        return path
    file = _onnx_file_in(path)
    if file is None:
        raise VectionError(
            f"{path} has no model.onnx. Name an export folder, made with onnx in export.formats."
        )
    return file


def _onnx_file_in(folder: Path) -> Path | None:
    """Return the preferred ONNX file of an export folder, or None if it has none."""
    return next((folder / name for name in ONNX_NAMES if (folder / name).is_file()), None)


def _refuse_other_formats(path: Path) -> None:
    """Refuse a sound model in a format other than ONNX, which ONNX Runtime would call damaged."""
    model = path.parent if path.name == "saved_model.pb" else path
    if (model / "saved_model.pb").is_file():
        kind = "a TensorFlow SavedModel"
    elif model.is_file() and model.suffix in _OTHER_FORMATS:
        kind = _OTHER_FORMATS[model.suffix]
    else:
        return
    if model.is_dir() and _onnx_file_in(model):
        return
    beside = _onnx_file_in(model.parent)
    advice = f"Use {beside}." if beside else "Use an export that was made with onnx in export.formats."
    raise VectionError(f"{path} is {kind}, and vection runs only ONNX files. {advice}")


def load_policy(path: str | PathLike[str], device: str = "auto", threads: int | None = None) -> DrivingModel:
    """Load an exported driving model, and refuse a model of any other task."""
    model = load(path, device=device, threads=threads)
    if not isinstance(model, DrivingModel):
        raise VectionError(
            f"{path} is a {model.task} model. Train a driving one: `vection use pilot` for a log, "
            "or `vection use cil-cpu` for the simulator; then `dvc repro`."
        )
    return model
