"""Exporting a model: writing each format, loading it back in its own runtime, checking it and timing it."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vection.core.console import VectionError, say, set_status, warn
from vection.core.tasks import Arrays, Figures, Predict, one_at_a_time
from vection.core.verdicts import repeat_verdicts
from vection.export import converters, parity, runtimes
from vection.export.agreement import Reference, nudging
from vection.export.card import describe_outputs
from vection.export.formats import ANY_SIZE, FILES, REDUCED, FormatError
from vection.export.latency import describe_device, measure_latency
from vection.export.onnx_int8 import quantise
from vection.export.samples import Calibration
from vection.metrics.scoring import checked
from vection.models.building import frozen, graph_predictor, trace
from vection.models.failures import is_out_of_memory, reason
from vection.models.flat_graph import flat_function
from vection.models.network import Network
from vection.models.templates import Template
from vection.params.schema import Params
from vection.runtime.onnx_runtime import open_onnx

Size = tuple[int, int]


def export(
    params: Params,
    model: Network,
    samples: list[Arrays],
    card: dict[str, Any],
    folder: Path,
    calibration: Calibration | None = None,
) -> Figures:
    """Write every format to `folder`, and check each against the model on `samples`.

    Args:
        card: the model card. It is completed in place, with what only the network and the checks can say.
        calibration: other samples than `samples`. The formats with int8 activations need them.

    Returns:
        For each format, its difference from the model, its size in bytes and its latency.
    """
    formats = list(dict.fromkeys(params.export.formats))
    exporter = _Exporter(params, model, samples, card, folder)
    found = exporter.export_float32([name for name in formats if name not in REDUCED])
    found |= {name: exporter.export_reduced(name, calibration) for name in formats if name in REDUCED}
    figures: Figures = {name: exporter.report(name, found[name]) for name in formats}
    card.update(files=figures, warnings=exporter.warnings())
    repeat_verdicts(card)
    return figures


class _Exporter:
    """Writes the formats of one model into a folder, and holds what their checks share."""

    _trained: Predict
    _reference: Reference

    def __init__(
        self, params: Params, model: Network, samples: list[Arrays], card: dict[str, Any], folder: Path
    ) -> None:
        """Store the model to export, and make the batches that its exported files will be checked on.

        The arguments are those of the function `export`.
        """
        self._params = params
        self._task = params.task
        self._model = model
        self._samples = samples
        self._card = card
        self._folder = folder
        self._size: Size = tuple(card["fixedSize"]) if params.export.size == "auto" else params.export.size
        compared = parity.few_of(samples)
        self._batches = parity.check_batches(self._task, compared, self._size)
        self._fixed_size_batches = len(compared)
        if not set(params.export.formats) & set(ANY_SIZE):
            self._batches = self._batches[: self._fixed_size_batches]
        # No converter gets the model itself, so none can change it.
        self._frozen = cache(partial(frozen, self._task, model))
        self._weights = model.get_weights()
        self._templates: dict[str, Template] = {}
        self._opened: dict[str, Predict] = {}
        self._warnings: list[str] = []

    def export_float32(self, formats: list[str]) -> Figures:
        """Export the model in each float32 format, and return each file's difference from the model."""
        first_runs: dict[str, Future[Arrays]] = {}
        # A graph's first run takes seconds on one core, so it is done beside the next format's conversion.
        with ThreadPoolExecutor(2) as pool:

            def write_and_start(name: str) -> None:
                with self._making(name) as path:
                    self._write_float32(name, path)
                first_runs[name] = pool.submit(self._opened[name], self._batches[0])

            # A SavedModel's first run is the longest, and it needs no card, so it goes first.
            if "savedmodel" in formats:
                write_and_start("savedmodel")
            graph = trace(self._task, self._model)
            outputs = describe_outputs(self._task, graph.structured_outputs)
            self._card.update(self._model.facts(), outputs=outputs)
            self._trained = checked(graph_predictor(self._task, graph, optimised=False))
            nudged = nudging(self._model, self._trained)
            coming = pool.submit(Reference, self._task, self._batches, self._trained, nudged)
            try:
                for name in formats:
                    if name not in first_runs:
                        write_and_start(name)
            finally:
                self._reference = coming.result()  # The model's own fault is reported before a converter's.
        return {name: self._check(name, first_runs[name]) for name in formats}

    def export_reduced(self, name: str, calibration: Calibration | None) -> Figures:
        """Export the model in a float16 or int8 format, and check how much accuracy the file loses.

        `export_float32` must have run first.
        """
        if name == "litert-float16":
            return self._export_litert_weights(name, "float16")
        if calibration is None:
            raise ValueError(f"{name} needs samples to calibrate on")
        if name == "onnx-int8":
            return self._export_onnx_int8(calibration)
        try:
            return self._export_litert_int8(calibration)
        except FormatError as error:
            self._warn(
                f"{FILES[name]} stores only its weights as int8, so it is small but may be no faster than "
                f"float32. With int8 activations, it {error.problem}."
            )
        return self._export_litert_weights(name, "int8")

    def report(self, name: str, found: Figures) -> Figures:
        """Time one exported file, and print its difference from the model, its size and its latency.

        Returns the figures `found`, with the size and the latency added.
        """
        path = self._folder / FILES[name]
        set_status(f"timing {path.name}")
        timing = measure_latency(self._opened[name], self._batches[0]) | runtimes.hardware(name)
        stored = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        note = f" ({found['beyondRounding']:.2g} beyond rounding)" if "beyondRounding" in found else ""
        say(
            f"{path.name} differs by {found['difference']:.2g}{note}; {stored / 2**20:.2f} MiB; "
            f"{timing['latencyMs']:.2f} ms (spread {timing['latencySpreadMs']:.2f}) "
            f"at {self._size[0]}×{self._size[1]} on {describe_device(timing)}"
        )
        if "quantised" in found:
            say(f"{path.name} has {found['quantised']}")
        return found | {"difference": float(f"{found['difference']:.3g}"), "bytes": stored} | timing

    def warnings(self) -> list[str]:
        """List the warnings that were printed while the model was exported and checked."""
        return self._reference.warnings + self._warnings

    def _warn(self, message: str) -> None:
        """Print a warning, and keep it for the model card."""
        warn(message)
        self._warnings.append(message)

    @contextmanager
    def _making(self, name: str) -> Iterator[Path]:
        """Yield the path to export the format `name` to, and load the written file when the block ends."""
        path = self._folder / FILES[name]
        say(f"Exporting {path.name}")
        with _plain_failure(path.name, "could not be made"):
            yield path
            self._opened[name] = _plain_failure(path.name, "does not run")(_open(name, path, self._card))

    def _write_float32(self, name: str, path: Path) -> None:
        """Export the model in float32 to `path`, from a cached template or else by converting it."""
        size = None if name in ANY_SIZE else self._size
        template = self._templates[name] = Template(self._params, self._weights, name, size)
        if template.fill(path):
            return
        if name == "savedmodel":
            converters.write_saved_model(path, flat_function(self._params, self._model))
        elif name.startswith("onnx"):
            converters.write_onnx(path, self._frozen(size), self._task)
        else:
            converters.write_litert(path, self._frozen(size))
        template.learn(path)

    def _export_onnx_int8(self, calibration: Calibration) -> Figures:
        """Quantise the float ONNX file, which is made for the purpose if it is not among the formats."""
        # The samples keep their own size. Enlarging them would widen the ranges, and cost precision.
        batches = parity.batches_at(self._task, calibration.samples, None)
        with self._making("onnx-int8") as path, TemporaryDirectory() as scratch:
            source = self._folder / FILES["onnx"]
            if not source.exists():
                source = Path(scratch, source.name)
                self._write_float32("onnx", source)
            quantise(source, path, batches)
        integer, total = converters.count_int8_convolutions(path)
        if not integer:
            self._warn(f"{path.name} is all float32: the network has no convolution that gains from int8.")
        summary = f"{integer} of {total} convolutions in int8, calibrated on {calibration.describe()}"
        return self._judge("onnx-int8") | {"quantised": summary}

    def _export_litert_int8(self, calibration: Calibration) -> Figures:
        """Write and judge the LiteRT file with int8 weights and activations."""
        from vection.export.litert_int8 import write_litert_int8  # LiteRT's schema is slow to import.

        batches = parity.batches_at(self._task, calibration.samples, self._size)
        with self._making("litert-int8") as path:
            integer, total = write_litert_int8(path, self._frozen(self._size), batches)
        summary = f"{integer} of {total} layers in int8, calibrated on {calibration.describe()}"
        return self._judge("litert-int8") | {"quantised": summary}

    def _export_litert_weights(self, name: str, dtype: str) -> Figures:
        """Write and judge a LiteRT file that stores its weights as `dtype`, and has float32 activations."""
        with self._making(name) as path:
            converters.write_litert(path, self._frozen(self._size), dtype)
        return self._judge(name) | {"quantised": f"{dtype} weights, and float32 activations"}

    def _batch_count(self, name: str) -> int:
        """Count the check batches that an export format can run: all, or only those of its fixed size."""
        return len(self._batches) if name in ANY_SIZE else self._fixed_size_batches

    def _check(self, name: str, first_run: Future[Arrays]) -> Figures:
        """Raise an error if a float32 format disagrees with the model; otherwise return its difference.

        Args:
            first_run: its prediction for the first batch, which need not be made again.
        """

        def exported(batch: Arrays) -> Arrays:
            return first_run.result() if batch is self._batches[0] else self._opened[name](batch)

        set_status(f"checking {FILES[name]}")
        try:
            agreement = self._reference.check(FILES[name], exported, self._batch_count(name))
        except VectionError:
            self._templates[name].forget()
            raise
        difference, beyond_rounding = astuple(agreement)
        if beyond_rounding is None:
            return {"difference": difference}
        return {"difference": difference, "beyondRounding": float(f"{beyond_rounding:.3g}")}

    def _judge(self, name: str) -> Figures:
        """Raise an error if a reduced format loses too much; otherwise return its figures."""
        file = FILES[name]
        set_status(f"checking {file}")
        difference = self._reference.difference(file, self._opened[name], self._batch_count(name))
        size = None if name in ANY_SIZE else self._size
        full, reduced = (
            parity.working_at(self._task, one_at_a_time(self._task, predict), size)
            for predict in (self._trained, self._opened[name])
        )
        allowed = self._params.export.max_loss
        return {"difference": difference} | parity.check_cost(
            self._task, file, self._samples, full, reduced, allowed
        )


def _open(name: str, path: Path, card: dict[str, Any]) -> Predict:
    """Load one format as its user would. An ONNX file first gets the model card."""
    if name == "savedmodel":
        return runtimes.open_saved_model(path)
    if name.startswith("onnx"):
        converters.attach_card(path, card)
        return open_onnx(path, threads=runtimes.cores()).predict
    return runtimes.open_litert(path)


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
        raise FormatError(file, f"{problem}: {reason(error).rstrip('.')}") from None
