"""The SOAP optimiser (Vyas et al. 2024): Adam in a basis where a kernel's gradients are uncorrelated."""

import math

import keras
import tensorflow as tf
from tensorflow import Tensor

MOMENTUM = 0.9
"""The fraction of the mean gradient that is kept at each step: Adam's beta 1."""
MEMORY = 0.98
"""The fraction of the second moments and of the covariances that is kept at each step: Adam's beta 2."""
EPSILON = 1e-8
"""Added to Adam's denominator, so that it is never zero."""
REFRESH_STEPS = 10
"""The bases are recomputed once in this many steps, and at every step until then, as they still move fast."""
MAX_ROTATED_AXIS = 1024
"""A longer axis is not rotated, since the time to find its eigenvectors grows with the cube of its length."""


class Soap(keras.optimizers.Optimizer):
    """A Keras optimiser that rotates each kernel's gradient into its eigenbasis, and applies Adam there.

    A kernel is treated as having three axes: its spatial taps, its input channels and its output channels.
    Each axis has a running covariance of the gradients, whose eigenvectors are that axis's basis.
    Vectors, such as biases, get plain Adam.
    """

    def build(self, variables: list[keras.Variable]) -> None:
        """Create the SOAP optimiser's state: Adam's two moments, gradient covariances and eigenbases.

        Checkpoints store the state in this order, so the order must not change.
        """
        super().build(variables)
        self._means = [self.add_variable_from_reference(variable, "mean") for variable in variables]
        self._squares = [self.add_variable_from_reference(variable, "square") for variable in variables]
        self._covariances = [self._add_matrices(variable, "covariance") for variable in variables]
        self._bases = [self._add_matrices(variable, "basis") for variable in variables]

    def _add_matrices(self, variable: keras.Variable, name: str) -> list[keras.Variable]:
        """Create one square matrix of SOAP's state for each axis along which `variable` is rotated."""
        lengths = _axis_lengths(variable)
        return [
            self.add_variable((lengths[axis], lengths[axis]), name=name) for axis in _rotated_axes(variable)
        ]

    def _use_weight_decay(self, variable: keras.Variable) -> bool:
        """Tell Keras to apply weight decay to kernels only, and not to vectors."""
        return len(variable.shape) > 1

    def update_step(self, gradient: Tensor, variable: tf.Variable, learning_rate: Tensor) -> None:
        """Update one variable, and its optimiser state, from its gradient."""
        index = self._get_variable_index(variable)
        lengths = _axis_lengths(variable)
        bases = dict(zip(_rotated_axes(variable), self._update_bases(index, gradient, variable), strict=True))

        def rotate(x: Tensor, back: bool = False) -> Tensor:
            """Rotate a tensor of the variable's shape into the eigenbasis, or `back` out of it.

            Each product also moves its axis from the front to the end, so three restore the order.
            """
            for axis, length in enumerate(lengths if bases else ()):
                if axis in bases:
                    x = tf.matmul(
                        tf.reshape(x, [length, -1]), bases[axis], transpose_a=True, transpose_b=back
                    )
                elif length > 1:
                    x = tf.transpose(tf.reshape(x, [length, -1]))
            return tf.reshape(x, variable.shape) if bases else x

        mean = MOMENTUM * self._means[index] + (1 - MOMENTUM) * gradient
        square = MEMORY * self._squares[index] + (1 - MEMORY) * tf.square(rotate(gradient))
        self.assign(self._means[index], mean)
        self.assign(self._squares[index], square)
        count = tf.cast(self.iterations + 1, tf.float32)
        # This is Adam's correction for moments that start at zero.
        rate = learning_rate * tf.sqrt(1 - MEMORY**count) / (1 - MOMENTUM**count)
        self.assign_sub(variable, rate * rotate(rotate(mean) / (tf.sqrt(square) + EPSILON), back=True))

    def _update_bases(self, index: int, gradient: Tensor, variable: tf.Variable) -> list[Tensor]:
        """Update SOAP's gradient covariances for variable number `index`, and return their eigenbases."""
        covariances = []
        stored = self._bases[index]
        for axis, old in zip(_rotated_axes(variable), self._covariances[index], strict=True):
            covariances.append(
                MEMORY * old + (1 - MEMORY) * _gram_matrix(gradient, _axis_lengths(variable), axis)
            )
            self.assign(old, covariances[-1])
        if not covariances:
            return []
        bases = tf.cond(
            (self.iterations < REFRESH_STEPS) | (self.iterations % REFRESH_STEPS == 0),
            lambda: [_eigenvectors(covariance) for covariance in covariances],
            lambda: [tf.convert_to_tensor(basis) for basis in stored],
        )
        for basis, value in zip(stored, bases, strict=True):
            self.assign(basis, value)
        return bases


def _gram_matrix(gradient: Tensor, lengths: list[int], axis: int) -> Tensor:
    """Return the inner products of the gradient's slices along `axis`, as a [length, length] matrix."""
    if axis == 0:
        rows = tf.reshape(gradient, [lengths[0], -1])
        return tf.matmul(rows, rows, transpose_b=True)
    if axis == 1:
        gradient = tf.transpose(tf.reshape(gradient, lengths), [0, 2, 1])
    columns = tf.reshape(gradient, [-1, lengths[axis]])
    return tf.matmul(columns, columns, transpose_a=True)


def _axis_lengths(variable: keras.Variable) -> list[int]:
    """Return a variable's shape as three lengths: [taps, input channels, output channels]."""
    shape: list[int] = [1, 1, *variable.shape]
    return [math.prod(shape[:-2]), *shape[-2:]]


def _rotated_axes(variable: keras.Variable) -> list[int]:
    """List the axes of a variable along which the SOAP optimiser rotates gradients. A vector has none."""
    return [
        axis
        for axis, length in enumerate(_axis_lengths(variable))
        if len(variable.shape) > 1 and 1 < length <= MAX_ROTATED_AXIS
    ]


def _eigenvectors(covariance: Tensor) -> Tensor:
    """Return the eigenvectors of a covariance matrix as columns, in the order of their eigenvalues.

    That order keeps each of Adam's second moments with its direction when the basis is recomputed.
    """
    # The solver would crash on NaN. A run that diverges should instead be stopped by its loss, with advice.
    return tf.linalg.eigh(tf.where(tf.math.is_finite(covariance), covariance, 0))[1]
