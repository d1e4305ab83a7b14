"""Tune the C memory allocator for loops that allocate the same large arrays again and again."""

import ctypes
import platform

# These are the numbers of two of `mallopt`'s parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

LARGEST_HEAP_BLOCK_BYTES = 32 * 2**20
"""Smaller blocks come from the heap, where they can be reused. This is the most that glibc allows."""
MAX_IDLE_HEAP_BYTES = 512 * 2**20
"""Free memory at the top of the heap goes back to the system only when there is more than this."""


def keep_freed_pages() -> None:
    """Make glibc keep freed memory for reuse, instead of returning it to the operating system.

    Memory that was returned costs page faults when it is next used. In a loop over training examples or
    video frames, those can take longer than the work itself. With any other C library, this does nothing.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, MAX_IDLE_HEAP_BYTES)
