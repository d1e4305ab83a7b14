"""Share the array arithmetic of one stereo match between two cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2

T = TypeVar("T")


def on_two_cores(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run independent jobs, half of them on a second thread, and return their results in order.

    This pays only for jobs that consist of long NumPy and OpenCV calls. With calls of a few microseconds,
    the threads would mostly wait for Python's lock. After `cv2.setNumThreads(1)`, there is no second thread.
    """
    if len(jobs) < 2 or cv2.getNumThreads() < 2:
        return [job() for job in jobs]
    half = len(jobs) // 2
    with ThreadPoolExecutor(1) as pool:
        theirs = [pool.submit(job) for job in jobs[half:]]
        return [job() for job in jobs[:half]] + [future.result() for future in theirs]
