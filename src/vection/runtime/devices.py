"""The devices that a model can run on, as ONNX Runtime's execution providers."""

import json
import os
import sys
from collections.abc import Collection
from contextlib import redirect_stdout
from typing import NamedTuple

import onnxruntime

from vection.core.console import VectionError


class Provider(NamedTuple):
    """`source` is the build of ONNX Runtime that has it. One that `compiles` does so for each input size."""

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
"""What `auto` tries, in order. Compiling is slow and may fail, so the others must be asked for."""


def candidates(device: str, installed: Collection[str]) -> list[str]:
    """The devices to try in turn, given the names of the `installed` providers."""
    here = [name for name, provider in PROVIDERS.items() if provider.name in installed]
    name = str(device).lower()
    if name == "auto":
        return [name for name in AUTOMATIC if name in here]
    if name not in PROVIDERS:
        raise VectionError(f"the device must be auto, {', '.join(PROVIDERS)}; not {device!r}")
    if name not in here:
        raise VectionError(
            f"this ONNX Runtime cannot use {name}, only {', '.join(here)}. "
            f"Uninstall it, and install {PROVIDERS[name].source}."
        )
    return [name]


def load_libraries(device: str) -> None:
    if device == "tensorrt":  # Its provider has no option for TF32.
        os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    # Releases before 1.21 lack this function. JetPack has one of those, and its CUDA needs no preloading.
    if device in ("cuda", "tensorrt") and hasattr(onnxruntime, "preload_dlls"):
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # The CUDA that pip installs is not on the loader's path.


def providers(device: str, threads: int | None) -> list[tuple[str, dict[str, str]]]:
    """A session's providers with their options. Each takes the operators that those before it lack."""
    chain = ("tensorrt", "cuda") if device == "tensorrt" else (device,)
    # Unless told otherwise, each may compute with 8 to 11 bits, which is too coarse for coordinates.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": str(threads or 0)}
    options = {
        "cuda": {"use_tf32": "0"},
        "coreml": {"ModelFormat": "MLProgram"},  # Only this format keeps its tensors' types.
        "openvino": {"device_type": "CPU", "load_config": json.dumps({"CPU": settings})},
    }
    return [(PROVIDERS[name].name, options.get(name, {})) for name in dict.fromkeys((*chain, "cpu"))]
