"""Run an ONNX file in ONNX Runtime, on the CPU or on another device that agrees with it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from numbers import Integral
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as state

from vection.core import paths
from vection.core.console import OUT_OF_MEMORY, VectionError, warn
from vection.core.tasks import TASKS, Arrays, Port, Task
from vection.runtime.devices import PROVIDERS, candidates, load_libraries, providers
from vection.runtime.metadata import output_ports, read_card

PRETRAINED_FLOAT = paths.PRETRAINED / "exports/default.onnx"
"""The pretrained network in float32 and standard operators, which accelerators run."""
PRETRAINED_FOR_CPU = paths.PRETRAINED / "exports/default-cpu.onnx"
"""The same with 8-bit convolutions, as ONNX Runtime has optimised it for any CPU."""
MAX_THREADS = 1024
"""More threads than this can only be a typing mistake."""
PIXELS_AT_ONCE = 2**21
"""The most pixels, over all samples, that run in parallel. This bounds the memory."""
MIN_SAMPLES_PER_THREAD = 4
"""With fewer samples than this for each thread, starting a second session takes longer than it saves."""
SIZES_KEPT = 4
"""How many compiled forms of a model, one for each input size, stay in memory."""
Axes = frozenset[tuple[str, int]]
"""The lengths of an ONNX file's named axes, as (name, length) pairs."""

_TRIAL_SIZE = (128, 192)
"""The height and width, in pixels, at which a device is compared with the CPU."""
_TRIAL_GRAIN_PX = 4
"""The size of the grains in that comparison's random texture."""
_TRIAL_SHIFT_PX = 3
"""How far the texture moves from each of that comparison's frames to the next."""
_TRIAL_PERCENTILE = 90
"""The percentile of the differences that is judged. Rounding alone decides pixels that leave the frame."""
_LOG_ONLY_FATAL = 4
"""ONNX Runtime's highest log level. We report its errors ourselves."""
_STARTING = Lock()
"""Held while a session starts, so that threads which need the same one start it only once."""
_FAILURES = (
    state.RuntimeException,
    state.NoSuchFile,
    state.Fail,
    state.InvalidProtobuf,
    state.InvalidGraph,
    state.InvalidArgument,
    state.NoModel,
    state.NotImplemented,
    state.EPFail,
    RuntimeError,
)
"""The exceptions that ONNX Runtime raises. They have no public names and no common base class."""


@dataclass(frozen=True)
class Session:
    """An opened ONNX file that predicts on batches, on one device.

    Attributes:
        runtime: the file's session on the CPU, which also describes its inputs and outputs.
        card: its model card.
        path: the file, which error messages name.
        device: where it predicts, as a key of `PROVIDERS`.
        outputs: the outputs to ask it for.
        threads: how many CPU threads it may use, or None for one for each core.
        start: returns a cached session on the device, given a number of threads and the lengths of axes.
    """

    runtime: onnxruntime.InferenceSession
    card: dict[str, Any]
    path: Path
    device: str
    outputs: dict[str, Port]
    threads: int | None
    start: Callable[[int | None, Axes], onnxruntime.InferenceSession]

    def predict(self, batch: Arrays) -> Arrays:
        """Run the model on a batch, and return its outputs, refusing any that are misshapen or not finite."""
        ports = self.outputs
        runtime = self._runtime_for(batch)
        count, height, width, _ = next(values.shape for values in batch.values() if values.ndim == 4)
        try:
            outputs = dict(zip(ports, runtime.run(list(ports), batch), strict=True))
        except _FAILURES as error:
            if re.search("bad_alloc|bad allocation|Failed to allocate", str(error)):
                raise VectionError(f"{width}×{height} pixels: {OUT_OF_MEMORY}") from None
            raise VectionError(f"{self.path} failed on {width}×{height} pixels: {_reason(error)}") from None
        for name, port in ports.items():
            wanted = (count, *port.sized(height, width))
            if outputs[name].shape != wanted:
                raise VectionError(
                    f"{self.path} gave {name} the shape {list(outputs[name].shape)}, not {list(wanted)}. "
                    "Any padding and resizing belongs in the graph."
                )
            if not np.isfinite(outputs[name]).all():
                advice = "Its weights may have diverged." if self.device == "cpu" else "Use the cpu."
                raise VectionError(f"{self.path} gave NaN or infinity as {name}, on {self.device}. {advice}")
        return outputs

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """The only (height, width) that the file accepts, or None if it accepts any size."""
        sizes = (port.shape[1:3] for port in self.runtime.get_inputs() if len(port.shape) == 4)
        return next(((h, w) for h, w in sizes if isinstance(h, int) and isinstance(w, int)), None)

    def side_by_side(self, samples: int, pixels: int) -> tuple["Session", int]:
        """Choose how to share the CPU's cores among many samples so as to finish soonest.

        A small network spends much of its time in operators that use one core. So running one sample on
        each core is faster than running each sample on all cores.

        Args:
            samples: how many samples there are.
            pixels: the height times the width of each.

        Returns:
            The session to use, and the number of threads that should call it at once.
        """
        cores = self.threads or cv2.getNumberOfCPUs()
        parallel = min(cores, PIXELS_AT_ONCE // pixels)
        if (
            self.device != "cpu"
            or parallel < max(2, cores / 2)
            or samples < MIN_SAMPLES_PER_THREAD * parallel
        ):
            return self, 1
        return self.with_threads(1), parallel

    def with_threads(self, threads: int | None) -> "Session":
        """Return a copy of the session that uses this many CPU threads for each prediction."""
        return replace(self, threads=_checked_threads(threads))

    def _runtime_for(self, batch: Arrays) -> onnxruntime.InferenceSession:
        """Return the ONNX Runtime session for a batch, starting it if it is not cached.

        A provider that compiles the graph gets a session for each input size, with no dynamic axes left.
        """
        axes = {
            (axis, length)
            for port in (self.runtime.get_inputs() if PROVIDERS[self.device].compiles else ())
            for axis, length in zip(port.shape or (), batch[port.name].shape, strict=False)
            if isinstance(axis, str)
        }
        with _STARTING:
            return self.start(self.threads, frozenset(axes))


def open_onnx(
    path: Path, device: str = "cpu", threads: int | None = None, for_cpu: Path | None = None
) -> Session:
    """Open an ONNX file on a device.

    Args:
        path: the file.
        device: a key of `PROVIDERS`; or `auto`, which falls back to the CPU with a warning.
        threads: how many CPU threads it may use. The default is one for each core.
        for_cpu: another form of the same model, to open instead if the device turns out to be the CPU.
    """
    threads = _checked_threads(threads)
    *preferred, last = candidates(device, onnxruntime.get_available_providers())
    for name in preferred:
        try:
            return _open_on(path, name, threads)
        except VectionError as error:
            warn(f"not using {name}: {error}")
    return _open_on(for_cpu if for_cpu and last == "cpu" else path, last, threads)


def _checked_threads(threads: int | None) -> int | None:
    """Return `threads` unchanged, after refusing anything but None or a sensible whole number."""
    if threads is not None and (not isinstance(threads, Integral) or not 1 <= threads <= MAX_THREADS):
        raise VectionError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
    return threads


def _open_on(path: Path, device: str, threads: int | None) -> Session:
    """Open an ONNX file on exactly this device, and check the device against the CPU."""
    content = path.read_bytes()  # Read only once, since an export may be replaced while it is in use.
    start = lru_cache(SIZES_KEPT)(partial(_start, path, content, "cpu"))
    runtime = start(threads, frozenset())
    card = read_card(path, runtime)
    on_cpu = Session(runtime, card, path, "cpu", output_ports(card["task"], runtime), threads, start)
    if device == "cpu":
        return on_cpu
    load_libraries(device)
    start = lru_cache(SIZES_KEPT)(partial(_start, path, content, device))
    session = replace(on_cpu, device=device, start=start)
    _check_against_cpu(session, on_cpu)
    if PROVIDERS[device].compiles:
        start.cache_clear()  # The form that was compiled for the trial size will not be used again.
    return session


def _check_against_cpu(session: Session, on_cpu: Session) -> None:
    """Refuse a device whose results on a trial batch differ from the CPU's by more than the tolerance."""
    task = TASKS[session.card["task"]]
    batch = _trial_batch(task, *(session.fixed_size or _TRIAL_SIZE))
    found = session.predict(batch)
    wanted = on_cpu.predict(batch)
    for name in task.outputs:
        difference = np.percentile(np.abs(found[name] - wanted[name]), _TRIAL_PERCENTILE)
        if difference > task.tolerance:
            raise VectionError(
                f"{session.path} gives another {name} on {session.device} than on the cpu: they differ by "
                f"{difference:.2g}, where {task.tolerance:g} is allowed. Use the cpu."
            )


def _trial_batch(task: Task, height: int, width: int) -> Arrays:
    """Make a batch of one sample, whose frames show a random texture that slides left."""
    grain = _TRIAL_GRAIN_PX
    # The spare row and columns cover the rounding, and the shifts of up to four frames.
    coarse_shape = (height // grain + 1, width // grain + 4, 3)
    noise = np.random.default_rng(0).integers(256, size=coarse_shape, dtype=np.uint8)
    texture = cv2.resize(noise, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)[None, :height]

    batch = {name: np.zeros(1, port.dtype) for name, port in task.inputs.items()}
    for index, name in enumerate(task.frames):
        left = index * _TRIAL_SHIFT_PX
        batch[name] = texture[:, :, left : left + width].copy()
    return batch


def _session_options(path: Path, device: str, threads: int | None, axes: Axes) -> onnxruntime.SessionOptions:
    """Choose ONNX Runtime's options for a session. The arguments are those of `_start`."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _LOG_ONLY_FATAL
    # Left to itself, ONNX Runtime takes every physical core, whatever a container or taskset allows.
    allowed = cv2.getNumberOfCPUs()
    options.intra_op_num_threads = int(threads or (allowed if allowed < (os.cpu_count() or 1) else 0))
    # By default its threads spin after a run, waiting for more work, which takes cores from our own code.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A memory pattern allocates all of a run's tensors at once, which raises the peak memory. It pays in a
    # one-thread session, which `side_by_side` shares among callers: they would queue at its allocator.
    options.enable_mem_pattern = threads == 1
    # The arena reuses memory anyway. Up to version 1.24, planning reuse takes ten seconds on a large graph.
    options.enable_mem_reuse = False
    if PROVIDERS[device].compiles:  # Fold the arithmetic on sizes, and leave the rest to the compiler.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    if path == PRETRAINED_FOR_CPU:  # Optimising it again would take most of its start, and gain nothing.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for axis, length in axes:
        options.add_free_dimension_override_by_name(axis, length)
    # Exporters may keep the weights in a file beside the graph.
    folder = os.fsencode(path.absolute().parent)
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    return options


def _start(
    path: Path, content: bytes, device: str, threads: int | None, axes: Axes
) -> onnxruntime.InferenceSession:
    """Start an ONNX Runtime session, turning its failures into clear errors.

    Args:
        path: the file, for messages and for finding any weights that lie beside it.
        content: the file's bytes.
        device: a key of `PROVIDERS`.
        threads: how many CPU threads to use, or None for all that this process is allowed.
        axes: lengths to fix for the file's named axes.
    """
    options = _session_options(path, device, threads, axes)
    try:
        runtime = onnxruntime.InferenceSession(
            content, options, providers(device, threads), enable_fallback=False
        )
    except _FAILURES as error:
        if device == "cpu":
            raise VectionError(
                f"{path} is damaged, or not an ONNX model that runs here: {_reason(error)}"
            ) from None
        raise VectionError(
            f"{path} does not run on {device}. If it has loops, export it with --format onnx-fixed; "
            f"or use the cpu. ONNX Runtime says: {_reason(error)}"
        ) from None
    # ONNX Runtime drops a provider whose libraries do not load, and carries on with the CPU.
    if PROVIDERS[device].name not in runtime.get_providers():
        raise VectionError(f"{device} is installed, but did not start. Check its driver and its libraries.")
    return runtime


def _reason(error: Exception) -> str:
    """Return ONNX Runtime's error message on one line, without its error code."""
    return " ".join(str(error).split(" : ", 3)[-1].split())
