"""SOAP (Vyas et al. 2024): Adam, in the basis in which a kernel's gradients are uncorrelated."""

import math

import keras
import tensorflow as tf
from tensorflow import Tensor

MOMENTUM, MEMORY = 0.9, 0.98
"""The share of the mean gradient, and of its second moments, that is kept at each step."""
REFRESH = 10
"""The bases are found anew at each of this many first steps, and then once in as many."""
LONGEST = 1024
"""A longer axis keeps its own basis, since finding another takes the cube of its length."""


class Soap(keras.optimizers.Optimizer):
    """A kernel has three axes here: its taps, its inputs and its outputs. Vectors get plain Adam."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._means = [self.add_variable_from_reference(variable, "mean") for variable in variables]
        self._squares = [self.add_variable_from_reference(variable, "square") for variable in variables]
        self._covariances, self._bases = (
            [
                [self.add_variable((_sides(variable)[axis],) * 2, name=name) for axis in _axes(variable)]
                for variable in variables
            ]
            for name in ("covariance", "basis")
        )

    def _use_weight_decay(self, variable: keras.Variable) -> bool:
        return len(variable.shape) > 1

    def update_step(self, gradient: Tensor, variable: tf.Variable, learning_rate: Tensor) -> None:
        index, sides, axes = self._get_variable_index(variable), _sides(variable), _axes(variable)
        bases = self._refreshed(index, tf.reshape(gradient, sides), axes)

        def turned(x: Tensor, back: bool = False) -> Tensor:
            for axis, basis in zip(axes, bases, strict=True):
                x = tf.reshape(x, [math.prod(sides[:axis]), sides[axis], -1])
                if axis == 2:  # One product, where the other way would take one for each row.
                    x = tf.matmul(x[..., 0], basis, transpose_b=back)
                else:
                    x = tf.matmul(basis, x, transpose_a=not back)
            return tf.reshape(x, variable.shape)

        mean = MOMENTUM * self._means[index] + (1 - MOMENTUM) * gradient
        square = MEMORY * self._squares[index] + (1 - MEMORY) * tf.square(turned(gradient))
        self.assign(self._means[index], mean)
        self.assign(self._squares[index], square)
        count = tf.cast(self.iterations + 1, tf.float32)
        rate = learning_rate * tf.sqrt(1 - MEMORY**count) / (1 - MOMENTUM**count)
        self.assign_sub(variable, rate * turned(turned(mean) / (tf.sqrt(square) + 1e-8), back=True))

    def _refreshed(self, index: int, gradient: Tensor, axes: list[int]) -> list[Tensor]:
        """Take `gradient` into each axis's covariance, and return the axes' bases."""
        covariances, stored = [], self._bases[index]
        for axis, old in zip(axes, self._covariances[index], strict=True):
            rows = tf.reshape(tf.experimental.numpy.swapaxes(gradient, 0, axis), [old.shape[0], -1])
            covariances.append(MEMORY * old + (1 - MEMORY) * tf.matmul(rows, rows, transpose_b=True))
            self.assign(old, covariances[-1])
        if not axes:
            return []
        bases = tf.cond(
            (self.iterations < REFRESH) | (self.iterations % REFRESH == 0),
            lambda: [_eigenvectors(covariance) for covariance in covariances],
            lambda: [tf.convert_to_tensor(basis) for basis in stored],
        )
        for variable, basis in zip(stored, bases, strict=True):
            self.assign(variable, basis)
        return bases


def _sides(variable: keras.Variable) -> list[int]:
    shape: list[int] = [1, 1, *variable.shape]
    return [math.prod(shape[:-2]), *shape[-2:]]


def _axes(variable: keras.Variable) -> list[int]:
    """Those that get a basis."""
    return [
        axis for axis, side in enumerate(_sides(variable)) if len(variable.shape) > 1 and 1 < side <= LONGEST
    ]


def _eigenvectors(covariance: Tensor) -> Tensor:
    """As columns, in the order of their eigenvalues, so that each second moment stays with its direction."""
    # A run that diverges is to be stopped by its loss, with advice, and not by the solver.
    return tf.linalg.eigh(tf.where(tf.math.is_finite(covariance), covariance, 0))[1]
