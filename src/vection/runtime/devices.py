"""Map the devices that a model can run on to ONNX Runtime's execution providers."""

import json
import os
import sys
from collections.abc import Collection
from contextlib import redirect_stdout
from typing import NamedTuple

import onnxruntime

from vection.core.console import VectionError


class Provider(NamedTuple):
    """One of ONNX Runtime's execution providers.

    Attributes:
        name: ONNX Runtime's name for it.
        source: the package to install in order to get it.
        compiles: whether it compiles the graph again for each input size.
    """

    name: str
    source: str
    compiles: bool = False


PROVIDERS = {
    "cpu": Provider("CPUExecutionProvider", "onnxruntime"),
    "cuda": Provider("CUDAExecutionProvider", "onnxruntime-gpu[cuda,cudnn]"),
    "tensorrt": Provider("TensorrtExecutionProvider", "onnxruntime-gpu[cuda,cudnn]", True),
    "openvino": Provider("OpenVINOExecutionProvider", "onnxruntime-openvino", True),
    "coreml": Provider("CoreMLExecutionProvider", "onnxruntime for macOS", True),
}
AUTOMATIC = ("cuda", "cpu")
"""The devices that `auto` tries, in order. The others compile the graph, which is slow and may fail."""


def candidates(device: str, installed: Collection[str]) -> list[str]:
    """List the devices to try, in order, for the `device` that the user asked for.

    Args:
        device: a key of `PROVIDERS`, or `auto`.
        installed: the names of the providers that this build of ONNX Runtime has.
    """
    available = [name for name, provider in PROVIDERS.items() if provider.name in installed]
    name = str(device).lower()
    if name == "auto":
        return [name for name in AUTOMATIC if name in available]
    if name not in PROVIDERS:
        raise VectionError(f"the device must be auto, {', '.join(PROVIDERS)}; not {device!r}")
    if name not in available:
        raise VectionError(
            f"this ONNX Runtime cannot use {name}, only {', '.join(available)}. "
            f"Uninstall it, and install {PROVIDERS[name].source}."
        )
    return [name]


def load_libraries(device: str) -> None:
    """Prepare the process for an NVIDIA device by loading CUDA's libraries; do nothing for other devices."""
    if device == "tensorrt":
        # TF32 is too coarse for coordinates, and this provider has no option that turns it off.
        os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    # Releases before 1.21 lack this function. JetPack has one of those, and its CUDA needs no preloading.
    if device in ("cuda", "tensorrt") and hasattr(onnxruntime, "preload_dlls"):
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # The CUDA that pip installs is not on the loader's path.


def providers(device: str, threads: int | None) -> list[tuple[str, dict[str, str]]]:
    """Return the providers, with their options, for a session that runs on `device` in float32.

    The list ends with the CPU. Each provider runs the operators that those before it lack.
    """
    chain = ("tensorrt", "cuda") if device == "tensorrt" else (device,)
    # By default each provider may compute with only 8 to 11 bits of precision, too few for coordinates.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": str(threads or 0)}
    options = {
        "cuda": {"use_tf32": "0"},
        "coreml": {"ModelFormat": "MLProgram"},  # Only this format keeps its tensors' types.
        "openvino": {"device_type": "CPU", "load_config": json.dumps({"CPU": settings})},
    }
    return [(PROVIDERS[name].name, options.get(name, {})) for name in dict.fromkeys((*chain, "cpu"))]
