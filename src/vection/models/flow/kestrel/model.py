"""Kestrel's forward pass, from coarse to fine."""

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.kestrel import fine, supervision
from vection.models.flow.kestrel.block import Block, Design, Evidence, Upsampler
from vection.models.flow.kestrel.coarse import Encoder, match_globally, match_widely
from vection.models.flow.kestrel.layers import conv, unfolded
from vection.models.flow.kestrel.options import KestrelOptions
from vection.models.flow.kestrel.pyramid import build_pyramid
from vection.models.flow.uncertainty import confidence, flow_and_error, flow_and_log_error, with_error
from vection.models.ops.all_pairs import CorrelationPyramid
from vection.models.ops.correlation import correlate, offsets
from vection.models.ops.resizing import resize, resize_flow, size_of, to_float32
from vection.models.ops.warping import warp

FAST_SCALE = 0.55
"""The share of the height and width at which `fast` works. docs/benchmarks.md says how it was chosen."""
_LOOKUP, _WINDOW = 3, 4
"""The radii of the coarse and the middle level's costs. A lookup lists them by column."""
_COARSE = Design(offsets(_LOOKUP)[:, ::-1], depth=2, steps=0, candidates=1, reaches=(3, 1), fill=2)
_MIDDLE = Design(offsets(_WINDOW), depth=2, steps=0, candidates=1, reaches=(3, 1), fill=4)
_FINE = Design(offsets(fine.RADIUS), depth=1, steps=2, candidates=0, reaches=(2,), fill=0)
_ALONG_ROWS = np.array([1, 0, 1], np.float32)


@keras.saving.register_keras_serializable("vection")
class Kestrel(FlowNetwork):
    Options = KestrelOptions
    options: KestrelOptions

    def create_layers(self) -> None:
        narrow, medium, wide = self.options.widths
        self.encoder, self.comparison = Encoder(narrow, medium, wide), fine.Comparison(narrow)
        self.coarse, self.middle, self.fine = (
            Block(wide, _COARSE),
            Block(medium, _MIDDLE),
            Block(narrow, _FINE),
        )
        self.upsamplers = [Upsampler() for _ in range(3)]
        # Each turns one level's hidden state into the next one's first.
        self.handovers = [conv(width, 1, gain=0.5) for width in (4 * medium, narrow, 4 * narrow)]
        self.built = True  # Its layers are built by their first call.

    def facts(self) -> dict[str, float]:
        return {"fastScale": FAST_SCALE}

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        frame1, frame2 = inputs["frame1"], inputs["frame2"]
        flow, error = flow_and_error(
            _full_size(self._run(frame1, frame2, self.options.updates).estimates[-1], frame1)
        )
        # Any motion explains two equal frames that are flat or repeat. None is the only fair answer.
        change = tf.reduce_max(tf.abs(to_float32(frame1) - to_float32(frame2)), [1, 2, 3], keepdims=True)
        return {"flow": flow * tf.minimum(change, 1), "confidence": confidence(error)}

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        return self.call({"frame1": frame1, "frame2": frame2})["flow"]

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        found = self._run(frame1, frame2, self.options.training_updates)
        return [flow_and_error(_full_size(found.estimates[-1], frame1))[0]]

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        found = self._run(frame1, frame2, self.options.training_updates)
        return [flow_and_error(_full_size(found.estimates[-1], frame1))[0]], supervision.terms(found, truth)

    def _run(self, frame1: Tensor, frame2: Tensor, updates: tuple[int, ...]) -> supervision.Pass:
        pyramid = build_pyramid(frame1, frame2)
        middle, coarse = self.encoder.encode(pyramid.coarse)
        match = match_globally(coarse, self.options.epipolar)
        found: list[Tensor] = []

        def flow_of(estimate: Tensor) -> Tensor:
            return flow_and_log_error(estimate)[0]

        def kept(estimate: Tensor) -> Tensor:
            found.append(estimate * _ALONG_ROWS if self.options.epipolar else estimate)
            return found[-1]

        volume = CorrelationPyramid(coarse.first * coarse.first.shape[-1] ** 0.5, coarse.second, 1)
        estimate, hidden = with_error(match.flow, match.doubts[..., :1]), 0 * coarse.context
        for _ in range(updates[3]):
            costs = volume.lookup(flow_of(estimate), _LOOKUP)
            evidence = Evidence(costs, [match.doubts, 2 * coarse.unmoved()], candidates=[match.flow])
            estimate, hidden = self.coarse.update(estimate, evidence, coarse.context, hidden)
            estimate = kept(estimate)

        estimate = kept(self.upsamplers[0].doubled(estimate, hidden))
        hidden = unfolded(self.handovers[0](hidden))
        wide = match_widely(middle, flow_of(estimate))
        costs = wide.within(_WINDOW)
        for update in range(updates[2]):
            if update:
                costs = correlate(middle.first, warp(middle.second, flow_of(estimate)), _WINDOW)
            evidence = Evidence(costs, [2 * middle.unmoved(), 2 * wide.cosine], candidates=[wide.flow])
            estimate, hidden = self.middle.update(estimate, evidence, middle.context, hidden)
            estimate = kept(estimate)

        rows, columns = (side // fine.CELL for side in size_of(pyramid.images[1]))
        estimate = resize_flow(estimate, rows, columns)
        hidden = tf.cast(resize(to_float32(self.handovers[1](hidden)), rows, columns), hidden.dtype)
        for level in (1, 0):
            compare = self.comparison.of(*pyramid.images[level : level + 2])
            for _ in range(updates[level]):
                estimate, hidden = self.fine.update(estimate, *compare(flow_of(estimate)), hidden)
                estimate = kept(estimate)
            estimate = kept(self.upsamplers[2 - level].doubled(estimate, hidden))
            if level:
                hidden = unfolded(self.handovers[2](hidden))
        return supervision.Pass(match, wide, found)


def _full_size(estimate: Tensor, frame: Tensor) -> Tensor:
    """The last estimate, at the frame's size and without its padding."""
    (rows, columns), (height, width) = size_of(estimate), size_of(frame)
    return resize(2 * estimate, 2 * rows, 2 * columns)[:, :height, :width]
