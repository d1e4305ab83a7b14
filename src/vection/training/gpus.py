"""Find and set up the GPUs that TensorFlow can use, and explain why it cannot use one that is there."""

import os
import shutil
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import tensorflow as tf

from vection.core.console import VectionError

_DRIVER_ENTRY = Path("/proc/driver/nvidia/gpus")
_DIAGNOSTIC_COMMAND = (
    "TF_CPP_MIN_LOG_LEVEL=0 python -c 'import tensorflow as tf; tf.config.list_physical_devices()'"
)
_FIRST_CUDNN_WITHOUT_OLD_GPUS = (9, 11)
_OLDEST_GPU_OF_NEW_CUDNN = (7, 5)
"""A compute capability: that of Turing. Volta and Pascal are below it."""


def find_gpus() -> list[tf.config.PhysicalDevice]:
    """List the GPUs that TensorFlow sees, after setting XLA's flags for them.

    XLA reads its flags once, when it is first used, so call this before any other use of TensorFlow.
    """
    if has_nvidia_driver():
        _set_xla_flags()
    return tf.config.list_physical_devices("GPU")


def _set_xla_flags() -> None:
    """Add the flags that XLA needs on a GPU to `XLA_FLAGS`, except those that are set there already."""
    # Under TF_DETERMINISTIC_OPS=1, XLA otherwise turns each scatter, such as a warp's gradient, into a loop
    # with one pass for each pixel. Without that variable, this flag has no effect.
    flags = {"xla_gpu_enable_scatter_determinism_expander": "true"}
    with suppress(metadata.PackageNotFoundError):
        # XLA looks for `ptxas` here first, then on the PATH and in /usr/local/cuda, and only then in pip's
        # package. A system's copy may be too old for the GPU, or too new for pip's other CUDA libraries.
        folder = metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc")
        flags["xla_gpu_cuda_data_dir"] = f'"{folder}"'
    given = os.environ.get("XLA_FLAGS", "")
    added = [f"--{name}={value}" for name, value in flags.items() if name not in given]
    os.environ["XLA_FLAGS"] = " ".join([given, *added]).strip()


def compute_capability(gpu: tf.config.PhysicalDevice) -> tuple[int, int]:
    """Return a GPU's CUDA compute capability as (major, minor), or (0, 0) if it has none."""
    return tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0))


def _refuse_unsupported(gpus: list[tf.config.PhysicalDevice]) -> None:
    """Refuse a GPU for which the installed cuDNN has no kernels, before a convolution fails obscurely."""
    try:
        version = metadata.version("nvidia-cudnn-cu12")
    except metadata.PackageNotFoundError:
        return
    if tuple(map(int, version.split(".")[:2])) < _FIRST_CUDNN_WITHOUT_OLD_GPUS:
        return
    for major, minor in map(compute_capability, gpus):
        if (major, minor) < _OLDEST_GPU_OF_NEW_CUDNN:
            raise VectionError(
                f"cuDNN {version} does not support this GPU, whose compute capability is {major}.{minor}. "
                "Run `pip install 'nvidia-cudnn-cu12<9.11'`, or set runtime.devices to cpu."
            )


def use_only(gpus: list[tf.config.PhysicalDevice]) -> None:
    """Hide all other GPUs from TensorFlow, and make it take memory on these only as it needs it."""
    _refuse_unsupported(gpus)
    tf.config.set_visible_devices(gpus, "GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)


def has_nvidia_driver() -> bool:
    """Tell whether this machine has an NVIDIA driver.

    WSL has the driver's `nvidia-smi` program, but not its entry in /proc, so either one counts.
    """
    return _DRIVER_ENTRY.exists() or shutil.which("nvidia-smi") is not None


def why_no_gpu() -> str:
    """Explain to the user why TensorFlow sees no GPU, and what to do about it.

    TensorFlow's own warning is among the start-up messages that we hide.
    """
    if not has_nvidia_driver():
        return "This machine has no NVIDIA driver."
    shown = os.environ.get("CUDA_VISIBLE_DEVICES")
    if shown in ("", "-1"):
        return f'CUDA_VISIBLE_DEVICES is "{shown}", which hides every GPU.'
    if not tf.test.is_built_with_cuda():
        return "This build of TensorFlow has no CUDA. Install the one for Linux on x86-64."
    if not any(found.name.startswith(("nvidia-cudnn", "nvidia_cudnn")) for found in metadata.distributions()):
        return (
            "CUDA's libraries are not installed: run `make setup EXTRA=cuda` in a clone, "
            "or `pip install 'tensorflow[and-cuda]' 'nvidia-cudnn-cu12<9.11'` in a project."
        )
    return (
        "The driver may be too old for CUDA's libraries. "
        f"For TensorFlow's own reason, run: {_DIAGNOSTIC_COMMAND}"
    )
