"""A foreign checkpoint's tensors, which are handed out only in the shape that is expected."""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays

Shape = tuple[int, ...]


class Tensors:
    def __init__(self, path: Path, arrays: Arrays) -> None:
        self.path, self.names = path, list(arrays)
        self._arrays, self._taken = arrays, set[str]()

    def take(self, name: str, shape: Shape) -> np.ndarray:
        """A float32 copy of the tensor, which must exist, have this shape and be finite."""
        if name not in self._arrays:
            raise VectionError(
                f"{self.path} lacks the tensor {name}. It is incomplete, or from a changed network."
            )
        if (found := self._arrays[name].shape) != tuple(shape):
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
        """A PyTorch convolution's weight as a Keras kernel of `shape`, [height, width, in, out].

        It serves transposed convolutions too, since both libraries swap `in` and `out` for those.
        """
        height, width, inputs, outputs = shape
        return self.take(name, (outputs, inputs, height, width)).transpose(2, 3, 1, 0)

    def untaken(self) -> list[str]:
        return [name for name in self.names if name not in self._taken]
