"""Install a trained checkpoint as its network's pretrained weights.

Usage: python tools/ship_weights.py [CHECKPOINT ["HOW AND WHERE IT WAS TRAINED"]]

Kestrel also gets a card, which needs that description, and two ONNX files. Without arguments, those files are
written again from the installed weights, as is needed after a change to their graph.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
from repeated_work import without_repeated_work

from vection.checkpoints.archive import Checkpoint, read_checkpoint, write_checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.core.console import VectionError, clear_errors
from vection.core.tasks import Arrays
from vection.data.flow.synthetic.full.scene import full_scene
from vection.export.card import model_card
from vection.export.converters import attach_card, write_onnx
from vection.export.onnx_int8 import quantise
from vection.formats.files import write_json
from vection.models.building import build_model, frozen, settled
from vection.models.weights import load_weights
from vection.runtime.onnx_runtime import PRETRAINED_FLOAT, PRETRAINED_FOR_CPU

CHECKPOINT = paths.PRETRAINED / "kestrel" / paths.KEPT_CHECKPOINT
CARD = paths.PRETRAINED / "kestrel/card.json"

# Only synthetic scenes calibrate the 8-bit ranges, so that no outside data shapes what is shipped.
# Their size and speed are those of the recipe `kestrel`.
CALIBRATION_SCENES = 16
CALIBRATION_SIZE = (256, 448)
CALIBRATION_MAX_SPEED_PX = 150


def calibration_batches() -> list[Arrays]:
    """Draw the same scenes every time, in the style that Kestrel is trained on, each as a batch of one."""
    scenes = (
        full_scene(seed, CALIBRATION_SIZE, CALIBRATION_MAX_SPEED_PX) for seed in range(CALIBRATION_SCENES)
    )
    return [{name: values[None] for name, values in scene.items()} for scene in scenes]


def write_optimised(source: Path, target: Path) -> None:
    """Save an ONNX file as ONNX Runtime optimises it, so that it starts in a fraction of the time."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Only errors.
    options.enable_mem_reuse = False
    options.optimized_model_filepath = str(target)
    # This optimiser lays out tensors for the width of this CPU's vectors, which other CPUs could not run.
    onnxruntime.InferenceSession(
        source, options, ["CPUExecutionProvider"], disabled_optimizers=["NchwcTransformer"]
    )
    model = without_repeated_work(onnx.load(target))
    # The file lists every operator set that this release knows, and an older one would refuse some.
    used = {node.domain for node in model.graph.node}
    opsets = [opset for opset in model.opset_import if opset.domain in used]
    del model.opset_import[:]
    model.opset_import.extend(opsets)
    onnx.save(model, target)


def convert_kestrel(checkpoint: Checkpoint, path: Path, training: str | None) -> None:
    """Write both ONNX files of a Kestrel checkpoint. Given how it was trained, write a new card too."""
    params = settled(settings_of(checkpoint, path))
    model = build_model(params)
    load_weights(model, checkpoint, path)
    if training is not None:
        write_json(CARD, model_card(params, {}, checkpoint) | model.facts() | {"training": training})

    write_onnx(PRETRAINED_FLOAT, frozen("flow", model), "flow")
    attach_card(PRETRAINED_FLOAT, json.loads(CARD.read_text()))
    with TemporaryDirectory() as folder:
        quantised = Path(folder, "int8.onnx")
        quantise(PRETRAINED_FLOAT, quantised, calibration_batches())
        write_optimised(quantised, PRETRAINED_FOR_CPU)


def install(path: Path, training: str | None = None) -> None:
    """Copy the checkpoint `path` to where `initFrom: pretrained` finds its network's weights."""
    # The optimiser's state is left out, because it is larger than the weights.
    checkpoint = replace(read_checkpoint(path), state=[])
    params = settings_of(checkpoint, path)
    if not params.data.only_synthetic or checkpoint.history.source or checkpoint.history.teachers:
        raise VectionError(f"{path} has learnt from outside data or weights, so it cannot be shipped.")
    if params.model.name == "kestrel":
        if training is None:
            raise VectionError("Kestrel's card says how and where it was trained. Give that after the path.")
        convert_kestrel(checkpoint, path, training)
    else:  # Without a card of their own, a user's cards would name a commit that their project lacks.
        checkpoint.history.provenance = {}
    write_checkpoint(paths.PRETRAINED / params.model.name / paths.KEPT_CHECKPOINT, checkpoint)


if __name__ == "__main__":
    with clear_errors():
        if sys.argv[1:]:
            install(Path(sys.argv[1]), *sys.argv[2:])
        else:
            convert_kestrel(read_checkpoint(CHECKPOINT), CHECKPOINT, None)
