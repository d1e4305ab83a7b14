"""Share the array arithmetic of one stereo match between two cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import cv2

from vection.core.overlapping import overlapped

T = TypeVar("T")


def on_two_cores(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run independent jobs on two threads, and return their results in order.

    This pays only for jobs that consist of long NumPy and OpenCV calls. With calls of a few microseconds,
    the threads would mostly wait for the GIL. After `cv2.setNumThreads(1)`, the jobs run one by one.
    """
    if len(jobs) < 2 or cv2.getNumThreads() < 2:
        return [job() for job in jobs]
    return list(overlapped(lambda job: job(), jobs, workers=2))
