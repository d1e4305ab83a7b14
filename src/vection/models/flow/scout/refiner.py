"""The last step of the flow network Scout, which refines the flow on the full-size frames.

It gives sub-pixel accuracy and sharp edges, and needs no cost volume.
"""

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow import matching
from vection.models.flow.compact import conv
from vection.models.flow.scout import dilated
from vection.models.flow.scout.pyramid import Pyramid
from vection.models.flow.uncertainty import flow_and_log_error, with_error
from vection.models.ops.fusion import fused
from vection.models.ops.portable import channel_mean, channels_first, channels_last
from vection.models.ops.resizing import average_pool, box_filter, normalise_contrast, resize, resize_flow
from vection.models.ops.tensors import size_of, to_float32
from vection.models.ops.warping import in_frame, warp

_REACHES = (2, 1)
"""How far, in half-size pixels, each round of spreading carries a good flow."""
_CONTROLS = (1, 2, 1, matching.SPREAD_CHANNELS * len(_REACHES))
"""The channels of the head's output: the Lucas–Kanade step's gate, a nudge, a gate to stop, and spreading."""
_MAX_STEP_GAIN = 1.5
"""The refiner takes at most this multiple of the Lucas–Kanade step."""
_STEP_GATE_BIAS = 0.7
"""Subtracted from that gate's logit, so that an untrained refiner takes half of the step."""
_NUDGE_SCALE = 0.1
"""In pixels per unit of the network's output. The nudge is a small free correction of the flow."""
_MOVING_LOGIT = 8
"""The logit of keeping a pixel's motion rather than stopping it, which is almost certain before training."""


class Refiner(keras.layers.Layer):
    """A small network that sharpens a flow with a Lucas–Kanade step on the full-size frames."""

    def __init__(self) -> None:
        super().__init__(autocast=False)
        self.built = True
        self.body = keras.Sequential([conv(16), dilated.Conv2D(16), conv(16)])
        self.head = conv(sum(_CONTROLS) + 1, 1, activation=None, kernel_initializer="zeros")

    def refine(self, estimate: Tensor, pyramid: Pyramid) -> Tensor:
        """Refine a flow and its predicted error once, and return them at the frames' full size.

        `estimate` may have any size. The result has that of `pyramid.full`.
        """
        flow, log_error = flow_and_log_error(resize_flow(estimate, *size_of(pyramid.half)))
        flow *= 2  # The refiner's grid has half the size, but its values are in full-size pixels.
        step, cues = _measure(pyramid.full, pyramid.half, resize(flow, *size_of(pyramid.full)), flow)
        outputs = self.head(self.body(tf.concat([cues, log_error / 2], -1)))
        controls, error_change = tf.split(to_float32(outputs), [sum(_CONTROLS), 1], -1)
        estimate = with_error(_decode(flow, step, controls), log_error + np.log(2) + error_change)
        return resize(estimate, *size_of(pyramid.full))


@fused
def _measure(full: Tensor, half: Tensor, full_flow: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
    """Compute a Lucas–Kanade correction to a flow, and 15 input channels for the network that refines it.

    Both results are at half size.

    Args:
        full: `Pyramid.full`.
        half: `Pyramid.half`.
        full_flow: the flow at full size.
        flow: the same at half size. Like the step, it is still in full-size pixels.
    """
    grey1, grey2 = tf.split(normalise_contrast(channel_mean(full)), 2)
    step, trust = matching.lucas_kanade(grey1, warp(grey2, full_flow))
    change_without_motion = average_pool(tf.abs(grey2 - grey1))
    roughness = flow - box_filter(flow, 5)
    colour = tf.split(half, 2)[0]
    edges = tf.tanh(12 * (colour - box_filter(colour, 3)))
    motion = tf.tanh(tf.concat([roughness, flow / 2], -1))
    total_roughness = tf.tanh(tf.reduce_sum(tf.abs(roughness), -1, keepdims=True) / 4)
    cues = [
        2 * step,
        2 * trust,
        2 * change_without_motion,
        edges,
        motion,
        total_roughness,
        in_frame(flow / 2),
    ]
    return step, tf.concat(cues, -1)


@fused
def _decode(flow: Tensor, step: Tensor, controls: Tensor) -> Tensor:
    """Correct a flow as a network's output `controls` direct, in Scout's final refinement.

    It adds part of the Lucas–Kanade `step`, averages the flow among neighbours, and sets it to zero at pixels
    that are judged to be still.
    """
    flow, step, controls = (channels_first(x) for x in (flow, step, controls))
    use_step, nudge, stop, spreading = tf.split(controls, list(_CONTROLS), 1)
    flow += _MAX_STEP_GAIN * tf.sigmoid(use_step - _STEP_GATE_BIAS) * step + _NUDGE_SCALE * nudge
    flow = matching.spread(flow, matching.positive_weights(2 * spreading), _REACHES)
    return channels_last(flow * tf.sigmoid(_MOVING_LOGIT - 4 * stop))
