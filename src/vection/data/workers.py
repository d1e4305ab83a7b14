"""Making batches in worker processes.

The workers write into shared memory that is used again and again. Loaders such as Grain take new memory for
each batch, and the page faults cost RAFT's examples more than half as much as making them does.

They are plain subprocesses and not a `multiprocessing` pool. Such a pool runs the main script again in each
worker, which would start another training, and it hangs if a worker dies while it starts.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import BinaryIO

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays

MakeExample = Callable[[int], Arrays]
"""Makes the example at a position in the run."""
SLOTS_PER_WORKER = 2
"""How many batches each worker may make before the trainer has taken them."""


@contextmanager
def in_workers(
    make_example: MakeExample, steps: range, positions: Callable[[int], range], count: int
) -> Iterator[Iterator[Arrays]]:
    """Make batches in `count` worker processes, which end with the `with` block.

    Args:
        make_example: is pickled and sent to the workers. All of its examples must have the same shapes.
        steps: the steps to make batches for.
        positions: gives the positions of a step's examples. Every step has equally many.

    Yields:
        An iterator over the batches in order, each with its examples stacked.
    """
    size = len(positions(steps[0]))
    first = make_example(positions(steps[0])[0])
    layout = np.dtype([(name, x.dtype, (size, *x.shape)) for name, x in first.items()], align=True)
    with ExitStack() as stack:
        memory = stack.enter_context(_anonymous_file())
        slots = np.memmap(memory, layout, "w+", shape=SLOTS_PER_WORKER * count)
        workers = [stack.enter_context(_worker(memory)) for _ in range(count)]

        def order(index: int) -> None:
            if index < len(steps):
                workers[index % count].send((index % len(slots), positions(steps[index])))

        def collect() -> Iterator[Arrays]:
            try:
                for worker in workers:
                    worker.send((make_example, layout))
                for index in range(len(slots)):
                    order(index)
                for index in range(len(steps)):
                    if failure := workers[index % count].recv():
                        raise failure
                    batch = {name: np.array(slots[index % len(slots)][name]) for name in first}
                    order(index + len(slots))
                    yield batch
            except (EOFError, ConnectionError):
                raise VectionError(
                    "a process that makes examples was killed. If memory ran out, lower runtime.workers."
                ) from None

        yield collect()


def _anonymous_file() -> BinaryIO:
    """Open a nameless file to use as shared memory, so that a killed process leaves nothing behind."""
    if hasattr(os, "memfd_create"):  # Linux keeps such a file in memory, and never writes it to a disk.
        return open(os.memfd_create("batches"), "r+b")
    return tempfile.TemporaryFile()


@contextmanager
def _worker(memory: BinaryIO) -> Iterator[Connection]:
    """Start one worker process, yield the connection to it, and kill it when the `with` block ends."""
    ours, theirs = Pipe()
    descriptors = (theirs.fileno(), memory.fileno())
    # Ctrl-C, Slurm and systemd signal every process of a job. Only the trainer should react, since it needs
    # its workers until it has saved. A child inherits blocked signals, so it is safe from its first moment.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
    with ours:
        try:
            yield ours
        finally:
            process.kill()
            process.wait()


def _serve(trainer: Connection, memory: BinaryIO) -> None:
    """Run a worker's loop: write each requested batch to shared memory, and reply None or an exception."""
    cv2.setNumThreads(0)  # Examples are made side by side, so OpenCV's own threads would only compete.
    make_example, layout = trainer.recv()
    slots = np.memmap(memory, layout, "r+")
    while True:
        slot, positions = trainer.recv()
        try:
            for row, position in enumerate(positions):
                for name, values in make_example(position).items():
                    slots[slot][name][row] = values
        except Exception as error:
            trainer.send(error)
        else:
            trainer.send(None)


if __name__ == "__main__":
    # The connection closes when the trainer dies, so even a killed trainer leaves no worker behind.
    with suppress(EOFError, OSError), open(int(sys.argv[2]), "r+b") as shared:
        _serve(Connection(int(sys.argv[1])), shared)
