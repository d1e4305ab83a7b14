"""Operators that work around faults and slow paths in ONNX and LiteRT.

Each function stands in for something plainer, and says which converter or runtime needs it and why. The
networks call these, so that they need no workarounds of their own. Training runs the same operators,
except where `has_any_size` decides.
"""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.ops.fusion import reused
from vection.models.ops.tensors import Side, has_any_size, size_of, to_float32

SCALE_UNIT = 1024
"""`scale_side` takes its scale as a whole number of 1 / SCALE_UNIT."""
_CHANNEL_MULTIPLE = 4
"""ONNX Runtime has its fast convolution only for fewer input channels than this, or a multiple of it."""


# Sizes


def round_up(side: Side, multiple: int) -> Side:
    """Round a length up to a multiple of `multiple`.

    For ONNX, in which the shorter `-side % multiple` is negative.
    """
    return (side + multiple - 1) // multiple * multiple


def look_up_by_area(table: np.ndarray, areas: np.ndarray, height: Side, width: Side) -> np.ndarray | Tensor:
    """Pick the row of `table` for the first of the rising `areas` that is at least `height` × `width`.

    For every runtime: a scale that was computed in floating point could round to another image size in each.
    Beyond the last area, this gives the last row. The result is a NumPy value if both sides are numbers.
    """
    exceeded = height * width > areas[:-1]
    if tf.is_tensor(exceeded):
        return tf.gather(table, tf.reduce_sum(tf.cast(exceeded, tf.int32)))
    return table[np.sum(exceeded)]


def scale_side(side: Side, scale: np.ndarray | Tensor, multiple: int | np.ndarray) -> np.ndarray | Tensor:
    """Multiply a length by `scale` / `SCALE_UNIT`, and round it to the nearest multiple of `multiple`.

    For every runtime: the arithmetic is in integers, so that all of them get the same size.
    """
    return (side * scale + multiple * (SCALE_UNIT // 2)) // (multiple * SCALE_UNIT) * multiple


# Layouts


def channels_first(x: Tensor) -> Tensor:
    """Transpose [batch, height, width, channels] into planes: [batch, channels, height, width].

    For ONNX Runtime, which vectorises along the last axis, and so is ten times slower if that has only two
    or three channels. Where one function ends in planes and the next begins, it removes both transposes.
    """
    return tf.transpose(x, [0, 3, 1, 2])


def channels_last(planes: Tensor) -> Tensor:
    """Transpose planes, [batch, channels, height, width], back into [batch, height, width, channels]."""
    return tf.transpose(planes, [0, 2, 3, 1])


def depth_to_space(x: Tensor) -> Tensor:
    """Unfold each pixel's channels into a 2×2 block of pixels, as `tf.nn.depth_to_space(x, 2)` does.

    For ONNX Runtime, whose own operator moves one value at a time. This moves whole pixels.
    """
    batch, rows, columns, channels = keras.ops.shape(x)
    halves = tf.transpose(tf.reshape(x, [batch * rows, columns, 2, channels // 2]), [0, 2, 1, 3])
    return tf.reshape(halves, [batch, 2 * rows, 2 * columns, channels // 4])


def not_constant(x: Tensor, variable: Tensor) -> Tensor:
    """Make `x` depend on the first channel of `variable`, by adding far less of it than float32 resolves.

    For LiteRT's converter, which crashes on global matching if the grid of positions is a constant.
    """
    return x + 1e-30 * variable[..., :1]


# Sums


def channel_mean(x: Tensor) -> Tensor:
    """Average each pixel's channels, giving [batch, height, width, 1].

    For ONNX Runtime, which is slow to reduce a short last axis, even one of length 1.
    """
    if x.shape[-1] == 1:
        return x
    return channels_last(tf.reduce_mean(channels_first(x), 1, keepdims=True))


def sum_over_cells(x: Tensor, batch: Side, rows: Side, columns: Side) -> Tensor:
    """Sum [batch, rows·columns, n] values over the cells of their grid, giving [batch, n].

    For ONNX Runtime, which is slow over one long sum, so this sums each row first. A product with a vector
    of ones would also serve, but LiteRT gets that wrong.
    """
    by_row = tf.reduce_sum(tf.reshape(x, [batch * rows, columns, -1]), 1)
    return tf.reduce_sum(tf.reshape(by_row, [batch, rows, -1]), 1)


def multiply_by_table(weights: Tensor, table: np.ndarray) -> Tensor:
    """Multiply each pixel's n `weights` by an [n, m] `table`, giving [batch, height, width, m].

    For ONNX Runtime, whose softmax and sums are slow on short axes. This is one 1×1 convolution. If `table`
    has a column of ones, the same convolution gives the total by which a softmax would divide.
    """
    return tf.nn.conv2d(weights, table[None, None], 1, "VALID")


def bounded_softmax(logits: Tensor, priors: np.ndarray) -> Tensor:
    """Turn planes of n logits into n weights that add up to 1 at each pixel.

    For ONNX Runtime, whose own softmax is slow on so short an axis. The logits are doubled and softly
    limited to ±6, so that the exponentials stay within the range of float16 exports.

    Args:
        logits: [batch, n, height, width].
        priors: [n], to which the weights are proportional where all logits are 0.
    """
    odds = tf.exp(6 * tf.tanh(logits / 3)) * priors.reshape(-1, 1, 1).astype(np.float32)
    return odds / tf.reduce_sum(odds, 1, keepdims=True)


# Convolutions


def concat_and_pad(parts: list[Tensor]) -> Tensor:
    """Concatenate tensors along their channels, and append zeros up to a multiple of four channels.

    For ONNX Runtime, whose fast convolution needs such an input. Padding only the last part copies less.
    """
    missing = -sum(part.shape[-1] for part in parts) % _CHANNEL_MULTIPLE
    return tf.concat([*parts[:-1], tf.pad(parts[-1], [[0, 0], [0, 0], [0, 0], [0, missing]])], -1)


def convolve_in_parts(convolve: Callable[[Tensor, Tensor], Tensor], inputs: Tensor, kernel: Tensor) -> Tensor:
    """Compute `convolve(inputs, kernel)` as a sum over a multiple of four input channels and over the rest.

    For ONNX Runtime's fast convolution, where published weights fix the kernel's shape. Padding the kernel
    would not do: TensorFlow will not fold a constant into a larger one, and oneDNN can be a hundred times
    slower with a kernel that is not constant.
    """
    channels = kernel.shape[2]
    aligned = channels // _CHANNEL_MULTIPLE * _CHANNEL_MULTIPLE
    if aligned in (0, channels):
        return convolve(inputs, kernel)
    most = convolve(inputs[..., :aligned], kernel[:, :, :aligned])
    rest = convolve(inputs[..., aligned:], kernel[:, :, aligned:])
    return most + rest


def dilated_convolution(inputs: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """Apply a dilated 3×3 kernel as one operator, padded so that the size stays the same.

    For ONNX Runtime. Keras instead deals the pixels into several smaller images, which is slow there.
    Use Keras's way for training, since it has a gradient on every CPU.
    """
    padding = [[0, 0], [dilation, dilation], [dilation, dilation], [0, 0]]
    return tf.nn.conv2d(inputs, kernel, 1, padding, dilations=dilation)


# Resizing


def resize_bilinear(x: Tensor, height: Side, width: Side, half_pixel: bool) -> Tensor:
    """Resize bilinearly, with the sampling positions computed in integers.

    For ONNX and LiteRT, whose own operators each round the positions differently. An iterative network
    grows that 0.0001 px into whole pixels where a match is unclear, and ONNX may even return a row too few.
    `half_pixel` is as for `resizing.resize`.
    """
    planes = tf.reshape(channels_first(x), [-1, *size_of(x)])
    if has_any_size(x):
        # Most resizing enlarges, so both transposes come as early as they can, while the image is small.
        planes = _transposed(_resize_rows(_transposed(planes), width, half_pixel))
        planes = _resize_rows(planes, height, half_pixel)
    else:
        for side in (height, width):
            planes = _transposed(_resize_rows(planes, side, half_pixel))
    return channels_last(tf.reshape(planes, [-1, x.shape[-1], height, width]))


def _transposed(planes: Tensor) -> Tensor:
    """Swap the rows and the columns of [n, rows, columns] images."""
    return tf.transpose(planes, [0, 2, 1])


@reused
def _resize_rows(planes: Tensor, rows: Side, half_pixel: bool) -> Tensor:
    """Interpolate [n, old rows, columns] images to `rows` rows."""
    old_rows = keras.ops.shape(planes)[1]
    shift = old_rows - rows if half_pixel else 0
    position = tf.maximum(2 * tf.range(rows) * old_rows + shift, 0)  # In 1 / (2·rows) of an old row.
    above = position // (2 * rows)
    fraction = tf.reshape(to_float32(position - above * 2 * rows) / to_float32(2 * rows), [-1, 1])
    below = tf.minimum(above + 1, old_rows - 1)
    upper = tf.gather(planes, above, axis=1)
    lower = tf.gather(planes, below, axis=1)
    return upper + (lower - upper) * fraction


def resize_antialiased(images: Tensor, height: int, width: int) -> Tensor:
    """Resize float32 RGB images, 0 to 255, as Pillow's bilinear filter does.

    For ONNX and LiteRT, whose converters have no antialiased resize. A triangle filter runs along the rows
    and then along the columns. Each pass is a matrix product, rounded to whole levels as in Pillow.
    """
    planes = channels_first(images)
    old_height, old_width = size_of(images)
    for old, new in ((old_width, width), (old_height, height)):
        unchanged = isinstance(old, int) and old == new
        if not unchanged:
            lines = tf.floor(tf.reshape(planes, [-1, old]) @ _triangle_filter(old, new) + 0.5)
            line_count = keras.ops.shape(planes)[2]
            planes = tf.reshape(lines, [-1, 3, line_count, new])
        planes = tf.transpose(planes, [0, 1, 3, 2])
    return channels_last(planes)


def _triangle_filter(old: Side, new: int) -> Tensor:
    """Build the [old, new] matrix that resizes a line of `old` pixels to `new`, with a triangle filter."""
    # Distances are in 1 / (2·new) of an old pixel, which makes them whole numbers.
    distance = tf.abs((2 * tf.range(old)[:, None] + 1) * new - (2 * tf.range(new) + 1) * old)
    weights = tf.nn.relu(to_float32(2 * tf.maximum(old, new) - distance))
    return weights / tf.reduce_sum(weights, 0)
