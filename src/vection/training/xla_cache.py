"""Keeping what XLA compiles for a CPU, so that the next experiment need not compile it again."""

import os
from importlib.metadata import version

import cv2

from vection.core.cache import cache_folder, trim_cache
from vection.models.cpu import cpu_flags


def use_xla_cache() -> None:
    """Turn on XLA's persistent cache. It has no effect once TensorFlow has run anything.

    XLA names each entry after the program that it compiles, but not after the machine that it compiles for.
    So each kind of CPU and each number of threads has a folder of its own.
    """
    own_flags = os.environ.get("TF_XLA_FLAGS", "")
    if "persistent_cache" in own_flags:
        return
    threads = (cv2.getNumberOfCPUs(), os.environ.get("TF_NUM_INTRAOP_THREADS"))
    compiler = (version("tensorflow"), own_flags, os.environ.get("XLA_FLAGS"))
    folder = cache_folder("xla", compiler, sorted(cpu_flags()), threads)
    trim_cache()
    quoted = str(folder).replace("\\", "\\\\").replace('"', '\\"')
    os.environ["TF_XLA_FLAGS"] = (
        f'{own_flags} --tf_xla_persistent_cache_directory="{quoted}" '
        "--tf_xla_persistent_cache_device_types=CPU"
    )
