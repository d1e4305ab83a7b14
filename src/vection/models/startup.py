"""Importing TensorFlow with the right switches, and without its page of start-up messages."""

import gc
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from vection.core.memory import keep_freed_pages

# XLA's YNNPACK kernels make our cost volumes several times slower than its own loops do.
_XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type= --xla_cpu_prefer_vector_width=512"


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what native code prints to stderr, since no setting of TensorFlow's stops all of it."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _without_scipy_signal() -> Iterator[None]:
    """Make `import scipy.signal` fail within the `with` block, as Python documents for None in `sys.modules`.

    Keras would load that module while it is imported, only for its reader of sound files. Leaving it out
    saves half a second in each stage, or 3% of a short experiment. Users can import it afterwards.
    """
    if "scipy.signal" in sys.modules:
        yield
        return
    sys.modules["scipy.signal"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy.signal"]


def start_tensorflow() -> None:
    """Import TensorFlow quietly, after setting the environment variables that make it fast."""
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # As nvidia-smi counts, not fastest first.
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on only for AVX-512, but its convolutions are faster with AVX2 too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        # Otherwise each kernel's gradient is planned anew at every step (mkl_conv_grad_filter_ops.cc).
        os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")
    keep_freed_pages()
    # The objects that the import creates all stay in use, so collecting garbage meanwhile only wastes time.
    gc.disable()
    with silenced(), _without_scipy_signal():
        import_module("tensorflow")
    gc.freeze()
    gc.set_threshold(50_000)  # Tracing also makes lasting objects by the million. The default is 700.
    gc.enable()
    for name in ("tensorflow", "absl", "tf2onnx"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
