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
        index, sides = self._get_variable_index(variable), _sides(variable)
        bases = dict(zip(_axes(variable), self._refreshed(index, gradient, variable), strict=True))

        def turned(x: Tensor, back: bool = False) -> Tensor:
            """Each product also moves its axis from the front to the end, so three restore the order."""
            for axis, side in enumerate(sides if bases else ()):
                if axis in bases:
                    x = tf.matmul(tf.reshape(x, [side, -1]), bases[axis], transpose_a=True, transpose_b=back)
                elif side > 1:
                    x = tf.transpose(tf.reshape(x, [side, -1]))
            return tf.reshape(x, variable.shape) if bases else x

        mean = MOMENTUM * self._means[index] + (1 - MOMENTUM) * gradient
        square = MEMORY * self._squares[index] + (1 - MEMORY) * tf.square(turned(gradient))
        self.assign(self._means[index], mean)
        self.assign(self._squares[index], square)
        count = tf.cast(self.iterations + 1, tf.float32)
        rate = learning_rate * tf.sqrt(1 - MEMORY**count) / (1 - MOMENTUM**count)
        self.assign_sub(variable, rate * turned(turned(mean) / (tf.sqrt(square) + 1e-8), back=True))

    def _refreshed(self, index: int, gradient: Tensor, variable: tf.Variable) -> list[Tensor]:
        """Take `gradient` into each axis's covariance, and return the axes' bases."""
        covariances, stored = [], self._bases[index]
        for axis, old in zip(_axes(variable), self._covariances[index], strict=True):
            covariances.append(MEMORY * old + (1 - MEMORY) * _products(gradient, _sides(variable), axis))
            self.assign(old, covariances[-1])
        if not covariances:
            return []
        bases = tf.cond(
            (self.iterations < REFRESH) | (self.iterations % REFRESH == 0),
            lambda: [_eigenvectors(covariance) for covariance in covariances],
            lambda: [tf.convert_to_tensor(basis) for basis in stored],
        )
        for basis, value in zip(stored, bases, strict=True):
            self.assign(basis, value)
        return bases


def _products(gradient: Tensor, sides: list[int], axis: int) -> Tensor:
    """[side, side]: the products of the gradient's slices along this axis."""
    if axis == 0:
        rows = tf.reshape(gradient, [sides[0], -1])
        return tf.matmul(rows, rows, transpose_b=True)
    if axis == 1:
        gradient = tf.transpose(tf.reshape(gradient, sides), [0, 2, 1])
    columns = tf.reshape(gradient, [-1, sides[axis]])
    return tf.matmul(columns, columns, transpose_a=True)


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
