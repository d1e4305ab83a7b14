"""Read a TensorFlow 1 checkpoint: the names in PREFIX.index, and the values in PREFIX.data-00000-of-00001.

The graph in PREFIX.meta is never opened.
"""

import re
from pathlib import Path

import numpy as np

from vection.core.console import VectionError, some
from vection.core.tasks import Arrays
from vection.formats.files import files, walk

_SUFFIX = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")


def find_index(path: Path) -> Path | None:
    """Return the `.index` file of the TensorFlow checkpoint that `path` means, or None for other formats.

    `path` may be the checkpoint's prefix, any one of its files, or a folder that holds only that checkpoint.
    """
    if path.name == "checkpoint" and path.is_file() and files(path.parent, {".index"}):
        # That file names the latest checkpoint, but by its path on the authors' machine, so we search.
        path = path.parent
    if path.is_dir():
        found = [index for folder in walk(path, 2) for index in files(folder, {".index"})]
        if not found:
            raise VectionError(f"{path} is a folder with no TensorFlow checkpoint (.index). Name a file.")
        if len(found) > 1:
            raise VectionError(f"{path} holds several checkpoints: {some(found)}. Name one.")
        return found[0]
    index = path.with_name(_SUFFIX.sub("", path.name) + ".index")
    if not index.is_file() and _SUFFIX.search(path.name) and path.is_file():
        raise VectionError(f"{path} is part of a TensorFlow checkpoint, but {index.name} is not beside it")
    return index if index.is_file() else None


def read_tensorflow1(index: Path) -> Arrays:
    """Read every tensor of the checkpoint that has this `.index` file, by name."""
    prefix = index.with_suffix("")
    if not any(path.name.startswith(f"{prefix.name}.data-") for path in index.parent.iterdir()):
        raise VectionError(
            f"{index} holds only the tensors' names. Their values are in "
            f"{prefix.name}.data-00000-of-00001, which is not beside it."
        )
    import vection.training  # noqa: F401  It starts TensorFlow quietly.

    # isort: split
    import tensorflow as tf

    try:
        reader = tf.train.load_checkpoint(str(prefix))
        return {
            name: np.asarray(reader.get_tensor(name)) for name in sorted(reader.get_variable_to_shape_map())
        }
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError):
        raise VectionError(f"{prefix}.* is cut short or damaged. Download or copy its files again.") from None
