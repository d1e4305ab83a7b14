"""Each format in turn: write it, load it back in its own runtime, check it and time it."""

from pathlib import Path
from typing import Any

from vection import tasks
from vection.console import say
from vection.export import converters, parity, runtimes
from vection.inference.onnx_runtime import open_onnx
from vection.inference.rescaling import at_size, fit_within, resize_inputs
from vection.params.schema import Params
from vection.tasks import Arrays, Figures, Predict
from vection.training.models import predictor
from vection.training.network import Network

FILES = {
    "savedmodel": "saved_model",
    "onnx": "model.onnx",
    "litert": "model.tflite",
    "onnx-fixed": "model-fixed.onnx",
    "litert-float16": "model-float16.tflite",
    "litert-int8": "model-int8.tflite",
}
ANY_SIZE = ("savedmodel", "onnx")
REDUCED = ("litert-float16", "litert-int8")
MAX_SIDE = 1280
"""Larger evaluation frames are shrunk for the check, to bound its memory."""


def export(
    params: Params, model: Network, samples: list[Arrays], card: dict[str, Any], folder: Path
) -> Figures:
    """Write every format to `folder`. Returns each one's difference, size and latency."""
    task, size = params.task, params.export.size
    trained = tasks.one_at_a_time(task, predictor(task, model))
    fixed = [resize_inputs(task, sample, size) for sample in samples]
    image = tasks.data(task).FRAMES[0]
    native = [resize_inputs(task, sample, fit_within(sample[image], MAX_SIDE)) for sample in samples]
    inputs = fixed + native  # Formats of a fixed size are checked on the first half.
    expected = [trained(sample) for sample in inputs]

    figures: Figures = {}
    for name in dict.fromkeys(params.export.formats):
        path, count = folder / FILES[name], len(inputs if name in ANY_SIZE else fixed)
        say(f"Exporting {path.name}")
        exported = tasks.one_at_a_time(task, _convert(name, path, params, model, card))
        gap = parity.difference(expected[:count], [exported(sample) for sample in inputs[:count]])
        cost = {}
        if name in REDUCED:
            pair = (at_size(task, trained, size), at_size(task, exported, size))
            cost = parity.check_cost(task, path.name, samples, *pair, params.export.max_loss)
        else:
            parity.check_agreement(task, path.name, gap)
        stored = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        milliseconds = round(parity.latency(exported, fixed[0]), 2)
        figures[name] = {"difference": float(f"{gap:.3g}"), "bytes": stored, "latencyMs": milliseconds} | cost
        say(f"  differs by {gap:.2g}; {stored / 2**20:.2f} MiB; {milliseconds:.1f} ms at {size[0]}×{size[1]}")
    return figures


def _convert(name: str, path: Path, params: Params, model: Network, card: dict[str, Any]) -> Predict:
    size = None if name in ANY_SIZE else params.export.size
    if name == "savedmodel":
        converters.write_saved_model(path, params.task, model, size)
        return runtimes.open_saved_model(path)
    if name.startswith("onnx"):
        converters.write_onnx(path, params.task, model, size, card)
        return open_onnx(path).predict
    converters.write_litert(path, params.task, model, size, name.partition("-")[2] or "float32")
    return runtimes.open_litert(path)
