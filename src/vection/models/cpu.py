"""What this CPU can do, and workarounds for TensorFlow's slow paths on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2
import tensorflow as tf

SMALL_BATCH = 2**17
"""The most pixels in a small batch. On two cores, one thread per operator saves a quarter of its time."""


@cache
def cpu_flags() -> frozenset[str]:
    """Read the CPU's features, such as `avx512f`, from Linux. The set is empty on other systems."""
    description = Path("/proc/cpuinfo")
    return frozenset(description.read_text().split() if description.exists() else ())


def copies_needed(batch_size: int) -> int:
    """Return how many times to repeat a float32 batch, so that its convolutions get a fast kernel.

    For a batch of one and weights in variables, TensorFlow fixes the weights' layout (`hwio`, in
    mkl_conv_ops.cc). Without AVX-512, oneDNN has only its reference loop for that layout, which is
    a hundred times slower. Computing the one example twice costs far less.
    """
    if batch_size > 1 or tf.config.get_visible_devices("GPU"):
        return 1
    return 2 if os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and "avx512f" not in cpu_flags() else 1


@contextmanager
def without_opencv_threads() -> Iterator[None]:
    """Keep OpenCV on its caller's thread for a while, since its own would only compete with TensorFlow's."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def share_cores(pixels: int) -> None:
    """Give each operator half of the cores if a batch has few `pixels`, so that two run side by side.

    The operators of a small batch are too brief to divide among all cores.

    This has no effect once TensorFlow has run anything, or if the user has set its threads.
    """
    if pixels <= SMALL_BATCH and "TF_NUM_INTRAOP_THREADS" not in os.environ:
        with suppress(RuntimeError):
            tf.config.threading.set_intra_op_parallelism_threads(max(1, cv2.getNumberOfCPUs() // 2))
