"""Share the array arithmetic of one stereo match between two cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cv2

from vection.core.overlapping import overlapped

T = TypeVar("T")
U = TypeVar("U")


def on_two_cores(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run independent jobs on two threads, and return their results in order.

    This pays only if some jobs consist of long calls that release the GIL. With calls of a few microseconds
    in both, the threads would mostly wait for it. After `cv2.setNumThreads(1)`, the jobs run one by one.
    """
    if len(jobs) < 2 or cv2.getNumThreads() < 2:
        return [job() for job in jobs]
    return list(overlapped(lambda job: job(), jobs, workers=2))


def at_once(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Run two jobs whose results have different types, as `on_two_cores` does."""
    results: list[Any] = on_two_cores([first, second])
    return results[0], results[1]
