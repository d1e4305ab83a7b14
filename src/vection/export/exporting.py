"""Writing each format, loading it back in its own runtime, checking it and timing it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from typing import Any

from vection.core.console import VectionError, say
from vection.core.tasks import Arrays, Figures, Predict, one_at_a_time
from vection.core.verdicts import repeat_verdicts
from vection.export import converters, parity, runtimes
from vection.export.agreement import Reference, nudging
from vection.export.card import describe_outputs
from vection.metrics.scoring import checked
from vection.models.building import graph_predictor, trace
from vection.models.failures import is_out_of_memory, reason
from vection.models.network import Network
from vection.params.schema import Params
from vection.runtime.onnx_runtime import open_onnx
from vection.runtime.rescaling import at_size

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


def export(
    params: Params, model: Network, samples: list[Arrays], card: dict[str, Any], folder: Path
) -> Figures:
    """Write every format to `folder`. Returns each one's difference, size and latency.

    `card` is completed, in place, with what only the network can say.
    """
    task, size = params.task, tuple(card["fixedSize"]) if params.export.size == "auto" else params.export.size
    graph, batches = trace(task, model), parity.check_batches(task, samples, size)
    trained = checked(graph_predictor(task, graph))
    if not set(params.export.formats) & set(ANY_SIZE):
        batches = batches[: len(samples)]
    card.update(model.facts(), outputs=describe_outputs(task, graph.structured_outputs))
    # TensorFlow takes seconds over a graph's first run, on one core. The converters can use another.
    with ThreadPoolExecutor(1) as pool:
        coming, exports = pool.submit(Reference, task, batches, trained, nudging(model, trained)), {}
        try:
            for name, exported in _converted(params, model, size, card, folder):
                exports[name] = exported
                pool.submit(exported, batches[0])  # Its check will meet any error again.
        finally:
            reference = coming.result()  # A fault of the model itself goes before any converter's.
    figures: Figures = {}
    for name, exported in exports.items():
        path, count = folder / FILES[name], len(batches if name in ANY_SIZE else samples)
        extra, note = {}, ""
        if name in REDUCED:
            gap = reference.difference(path.name, exported, count)
            full, reduced = (at_size(task, one_at_a_time(task, p), size) for p in (trained, exported))
            extra = parity.check_cost(task, path.name, samples, full, reduced, params.export.max_loss)
        else:
            gap, rest = astuple(reference.check(path.name, exported, count))
            if rest is not None:
                extra, note = {"beyondRounding": float(f"{rest:.3g}")}, f" ({rest:.2g} beyond rounding)"
        stored = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        milliseconds = round(parity.latency(exported, batches[0]), 2)
        figures[name] = {
            "difference": float(f"{gap:.3g}"),
            "bytes": stored,
            "latencyMs": milliseconds,
        } | extra
        say(
            f"{path.name} differs by {gap:.2g}{note}; {stored / 2**20:.2f} MiB; "
            f"{milliseconds:.1f} ms at {size[0]}×{size[1]}"
        )
    repeat_verdicts(card)
    return figures


@contextmanager
def _plain_failure(file: str, problem: str) -> Iterator[None]:
    """Each converter and runtime has errors of its own, pages long, for a network that it cannot take."""
    try:
        yield
    except (VectionError, OSError):
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise VectionError(
                f"{file} {problem}: out of memory. Lower export.size, or evaluate on smaller frames."
            ) from None
        raise VectionError(
            f"{file} {problem}: {reason(error).rstrip('.')}. Nothing was exported. "
            "To ship the other formats, take this one out of export.formats."
        ) from None


def _converted(
    params: Params, model: Network, fixed: tuple[int, int], card: dict[str, Any], folder: Path
) -> Iterator[tuple[str, Predict]]:
    """Each format, once it is written and loaded back. No converter gets the model, so none can change it."""
    graph_for = cache(partial(converters.frozen, params.task, model))
    for name in dict.fromkeys(params.export.formats):
        path = folder / FILES[name]
        say(f"Exporting {path.name}")
        with _plain_failure(path.name, "could not be made"):
            graph = graph_for(None if name in ANY_SIZE else fixed)
            if name == "savedmodel":
                converters.write_saved_model(path, graph)
                exported = runtimes.open_saved_model(path)
            elif name.startswith("onnx"):
                converters.write_onnx(path, graph, params.task, card)
                exported = open_onnx(path).predict
            else:
                converters.write_litert(path, graph, name.partition("-")[2] or "float32")
                exported = runtimes.open_litert(path)
        yield name, _plain_failure(path.name, "does not run")(exported)
