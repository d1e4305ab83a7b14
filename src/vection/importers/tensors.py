"""Access to an imported checkpoint's tensors by name, with checks of their shapes and values."""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays

Shape = tuple[int, ...]


class Tensors:
    """The tensors of an imported file, with a record of which ones have been used.

    Attributes:
        path: the file, which error messages name.
        names: the names of all of its tensors.
    """

    def __init__(self, path: Path, arrays: Arrays) -> None:
        self.path = path
        self.names = list(arrays)
        self._arrays = arrays
        self._taken: set[str] = set()

    def take(self, name: str, shape: Shape) -> np.ndarray:
        """Return a float32 copy of a tensor, after checking that it exists, has this shape and is finite."""
        if name not in self._arrays:
            raise VectionError(
                f"{self.path} lacks the tensor {name}. It is incomplete, or from a changed network."
            )
        found = self._arrays[name].shape
        if found != tuple(shape):
            raise VectionError(
                f"{self.path}: the tensor {name} has the shape {list(found)}, not {list(shape)}. "
                "It is from a changed network; only the published one can be imported."
            )
        values = np.array(self._arrays[name], np.float32)
        if not np.isfinite(values).all():
            raise VectionError(
                f"{self.path}: the tensor {name} is not finite. The file is damaged, or its run diverged."
            )
        self._taken.add(name)
        return values

    def kernel(self, name: str, shape: Shape) -> np.ndarray:
        """Take a PyTorch convolution's weight, and return it as a Keras kernel of `shape`.

        `shape` is [height, width, in, out]. This serves transposed convolutions too, since both libraries
        swap `in` and `out` for those.
        """
        height, width, inputs, outputs = shape
        return self.take(name, (outputs, inputs, height, width)).transpose(2, 3, 1, 0)

    def untaken(self) -> list[str]:
        """List the names of the tensors that have not been taken."""
        return [name for name in self.names if name not in self._taken]
