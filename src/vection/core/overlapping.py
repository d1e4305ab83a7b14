"""Keeping every core busy on a clip or a dataset, in constant memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

READERS = min(8, os.cpu_count() or 1)
"""Threads for reading files."""


def overlapped(work: Callable[[T], R], items: Iterable[T], workers: int = READERS) -> Iterator[R]:
    """`map` on other threads, while this one makes the next items and uses the last results.

    It stays at most `workers` items ahead, where `Executor.map` would take them all.
    """
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
