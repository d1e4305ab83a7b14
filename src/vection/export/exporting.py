"""Exporting a model: writing each format, loading it back in its own runtime, checking it and timing it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from typing import Any

from vection.core.console import VectionError, say, set_status
from vection.core.tasks import Arrays, Figures, Predict, one_at_a_time
from vection.core.verdicts import repeat_verdicts
from vection.export import converters, parity, runtimes
from vection.export.agreement import Reference, nudging
from vection.export.card import describe_outputs
from vection.export.templates import Template
from vection.metrics.scoring import checked
from vection.models.building import ConcreteFunction, graph_predictor, trace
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
"""Each format's file or folder within an export."""
ANY_SIZE = ("savedmodel", "onnx")
"""The formats that take frames of any size. The others take `export.size` only."""
REDUCED = ("litert-float16", "litert-int8")
"""The formats with reduced precision, which cannot agree with the model exactly."""

Size = tuple[int, int]


def export(
    params: Params, model: Network, samples: list[Arrays], card: dict[str, Any], folder: Path
) -> Figures:
    """Write every format to `folder`, and check each against the model on `samples`.

    `card` is completed, in place, with what only the network can say.

    Returns:
        For each format, its difference from the model, its size in bytes and its latency.
    """
    task = params.task
    size = tuple(card["fixedSize"]) if params.export.size == "auto" else params.export.size
    batches = parity.check_batches(task, samples, size)
    if not set(params.export.formats) & set(ANY_SIZE):
        batches = batches[: len(samples)]
    # No converter gets the model itself, so none can change it.
    frozen_graph = cache(partial(converters.frozen, task, model))
    weights = model.get_weights()
    templates: dict[str, Template] = {
        name: Template(params, weights, name, None if name in ANY_SIZE else size)
        for name in params.export.formats
    }
    exports: dict[str, Predict] = {}

    # A graph's first run takes seconds on one core, so it is done beside the next format's conversion.
    with ThreadPoolExecutor(2) as pool:

        def write_and_open(name: str) -> None:
            path = folder / FILES[name]
            say(f"Exporting {path.name}")
            with _plain_failure(path.name, "could not be made"):
                _write(
                    name,
                    path,
                    templates[name],
                    partial(frozen_graph, None if name in ANY_SIZE else size),
                    task,
                )
                exports[name] = _plain_failure(path.name, "does not run")(_open(name, path, card))
            pool.submit(exports[name], batches[0])  # Its check will meet any error again.

        # A SavedModel's first run is the longest, and it needs no card, so it goes first.
        if "savedmodel" in templates:
            write_and_open("savedmodel")
        graph = trace(task, model)
        card.update(model.facts(), outputs=describe_outputs(task, graph.structured_outputs))
        trained = checked(graph_predictor(task, graph, optimised=False))
        coming = pool.submit(Reference, task, batches, trained, nudging(model, trained))
        try:
            for name in templates:
                if name not in exports:
                    write_and_open(name)
        finally:
            reference = coming.result()  # A fault of the model itself is reported before any converter's.

    figures: Figures = {}
    for name in templates:
        path = folder / FILES[name]
        set_status(f"checking {path.name}")
        count = len(batches if name in ANY_SIZE else samples)
        if name in REDUCED:
            found = {"difference": reference.difference(path.name, exports[name], count)}
            full, reduced = (at_size(task, one_at_a_time(task, p), size) for p in (trained, exports[name]))
            found |= parity.check_cost(task, path.name, samples, full, reduced, params.export.max_loss)
        else:
            found = _check(reference, path.name, exports[name], count, templates[name])
        figures[name] = _report(path, found, parity.latency(exports[name], batches[0]), size)
    repeat_verdicts(card)
    return figures


def _write(
    name: str, path: Path, template: Template, graph: Callable[[], ConcreteFunction], task: str
) -> None:
    """Write one format at `path`: from the cache's template, or else by converting `graph`."""
    if template.fill(path):
        return
    if name == "savedmodel":
        converters.write_saved_model(path, graph())
    elif name.startswith("onnx"):
        converters.write_onnx(path, graph(), task)
    else:
        converters.write_litert(path, graph(), name.partition("-")[2] or "float32")
    if name not in REDUCED:
        template.learn(path)


def _open(name: str, path: Path, card: dict[str, Any]) -> Predict:
    """Load one format as its user would. An ONNX file first gets the model card."""
    if name == "savedmodel":
        return runtimes.open_saved_model(path)
    if name.startswith("onnx"):
        converters.attach_card(path, card)
        return open_onnx(path).predict
    return runtimes.open_litert(path)


def _check(reference: Reference, file: str, exported: Predict, count: int, template: Template) -> Figures:
    """Raise an error if a float32 export disagrees with the model; otherwise return its mean difference."""
    try:
        difference, beyond_rounding = astuple(reference.check(file, exported, count))
    except VectionError:
        template.forget()
        raise
    if beyond_rounding is None:
        return {"difference": difference}
    return {"difference": difference, "beyondRounding": float(f"{beyond_rounding:.3g}")}


def _report(path: Path, found: Figures, milliseconds: float, size: Size) -> Figures:
    """Print one format's line, and give its figures for `metrics/export.json`."""
    stored = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    note = f" ({found['beyondRounding']:.2g} beyond rounding)" if "beyondRounding" in found else ""
    say(
        f"{path.name} differs by {found['difference']:.2g}{note}; {stored / 2**20:.2f} MiB; "
        f"{milliseconds:.1f} ms at {size[0]}×{size[1]}"
    )
    difference = float(f"{found['difference']:.3g}")
    return found | {"difference": difference, "bytes": stored, "latencyMs": round(milliseconds, 2)}


@contextmanager
def _plain_failure(file: str, problem: str) -> Iterator[None]:
    """Turn the pages-long error of a converter or runtime into one line about `file`."""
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
