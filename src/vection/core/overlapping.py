"""Process a clip or a dataset on several threads, in constant memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_THREADS = min(8, os.cpu_count() or 1)
"""One thread for each core, up to eight. The work is usually reading and decoding files."""


def overlapped(work: Callable[[T], R], items: Iterable[T], workers: int = DEFAULT_THREADS) -> Iterator[R]:
    """Yield `work(item)` for each item, in order, computing the results on a pool of threads.

    Meanwhile the calling thread is free to make the next items and to use the last results. At most
    `workers` items are read ahead, whereas `Executor.map` would read them all into memory first.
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
