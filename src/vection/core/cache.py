"""The project's cache of slow work that does not depend on a run's weights, such as compiled code.

It lies in `work/cache`, which experiments under `--temp` and `--queue` share. An entry's name is a digest of
all that its content depends on, so an entry is never stale, and the cache is always safe to delete.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from vection.core import paths

MAX_BYTES = 2**29
"""The size to which the cache is trimmed. The default run's entries take about 20 MiB."""


def cache_folder(kind: str, *dependencies: object) -> Path:
    """Return the folder, which need not exist yet, in which to cache one slow result.

    Any files in it are marked as recently used, so that they are the last to be deleted.

    Args:
        kind: what the result is, such as `xla`.
        dependencies: everything that the result depends on. Each must have a stable `repr`.
    """
    digest = hashlib.sha256(repr(dependencies).encode()).hexdigest()[:16]
    folder = (paths.work_root() / "cache" / f"{kind}-{digest}").absolute()
    for file in folder.glob("*"):
        with suppress(OSError):
            os.utime(file)  # Mark it as recently used.
    return folder


def trim_cache() -> None:
    """Delete the least recently used files, until the cache is within `MAX_BYTES`."""
    with suppress(OSError):  # Another run may be trimming it too.
        files = {path: path.stat() for path in (paths.work_root() / "cache").glob("*/*") if path.is_file()}
        total = 0
        for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
            total += files[path].st_size
            if total > MAX_BYTES:
                path.unlink()
