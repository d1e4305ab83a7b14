"""Kestrel's forward pass: global matching, and then a coarse, a middle and two fine levels of updates."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.kestrel import fine, supervision
from vection.models.flow.kestrel.block import Block, Design, Evidence, Upsampler
from vection.models.flow.kestrel.coarse import (
    Encoder,
    Features,
    GlobalMatch,
    WideMatch,
    match_globally,
    match_widely,
)
from vection.models.flow.kestrel.layers import conv
from vection.models.flow.kestrel.options import KestrelOptions
from vection.models.flow.kestrel.pyramid import Pyramid, build_pyramid
from vection.models.flow.uncertainty import (
    flow_and_error,
    flow_and_log_error,
    keep_to_rows,
    outputs_of,
    with_error,
)
from vection.models.ops.all_pairs import CorrelationPyramid
from vection.models.ops.correlation import correlate, offsets
from vection.models.ops.portable import depth_to_space
from vection.models.ops.resizing import resize, resize_flow
from vection.models.ops.tensors import size_of, to_float32
from vection.models.ops.warping import warp

FAST_SCALE = 0.55
"""The fraction of the height and width at which `fast` works. docs/benchmarks.md says how it was chosen."""
_COARSE_RADIUS = 3
"""In cells: how far the coarse block's costs reach each way."""
_MIDDLE_RADIUS = 4
"""The same for the middle block."""

# `CorrelationPyramid.lookup` lists its costs column by column, so the coarse offsets swap x and y.
_COARSE = Design(
    offsets(_COARSE_RADIUS)[:, ::-1], depth=2, steps=0, candidates=1, reaches=(3, 1), fill_stride=2
)
_MIDDLE = Design(offsets(_MIDDLE_RADIUS), depth=2, steps=0, candidates=1, reaches=(3, 1), fill_stride=4)
_FINE = Design(offsets(fine.RADIUS), depth=1, steps=2, candidates=0, reaches=(2,), fill_stride=0)


class _Progress:
    """The state of one forward pass: the current estimate, the recurrent state, and all estimates so far."""

    def __init__(self, estimate: Tensor, hidden: Tensor, epipolar: bool) -> None:
        self.estimate = estimate
        self.hidden = hidden
        self.levels: list[list[Tensor]] = []
        self._epipolar = epipolar

    def flow(self) -> Tensor:
        """Return the current flow estimate, in pixels of its own grid, without a gradient."""
        return flow_and_log_error(self.estimate)[0]

    def begin_level(self) -> None:
        """Start the list of the next level's estimates, since the loss weights each level in its own way."""
        self.levels.append([])

    def update(self, block: Block, evidence: Evidence, context: Tensor) -> None:
        """Run the recurrent `block` once, to update the flow estimate and the hidden state."""
        estimate, self.hidden = block.update(self.estimate, evidence, context, self.hidden)
        self._record(estimate)

    def upsample(self, upsampler: Upsampler) -> None:
        """Upsample the flow estimate to twice its height and width. The hidden state keeps its size."""
        self._record(upsampler.doubled(self.estimate, self.hidden))

    def _record(self, estimate: Tensor) -> None:
        """Store a new flow estimate as the current one, and add it to the list that the loss uses."""
        self.estimate = keep_to_rows(estimate, self._epipolar)
        self.levels[-1].append(self.estimate)


@keras.saving.register_keras_serializable("vection")
class Kestrel(FlowNetwork):
    """The pretrained flow network, which matches globally, refines recurrently, and predicts a confidence."""

    Options = KestrelOptions
    options: KestrelOptions

    def create_layers(self) -> None:
        """Create the two encoders, the three blocks, and the layers that lead from one level to the next."""
        narrow, medium, wide = self.options.widths
        self.encoder = Encoder(narrow, medium, wide)
        self.comparison = fine.Comparison(narrow)
        self.coarse = Block(wide, _COARSE)
        self.middle = Block(medium, _MIDDLE)
        self.fine = Block(narrow, _FINE)
        self.upsamplers = [Upsampler() for _ in range(3)]
        # Each of these turns one level's last hidden state into the next level's first.
        self.handovers = [conv(width, 1, gain=0.5) for width in (4 * medium, narrow, 4 * narrow)]
        self.built = True  # Its layers create their weights when they are first called.

    def facts(self) -> dict[str, float]:
        """Tell the model card at which fraction of the frames' size the `fast` option works."""
        return {"fastScale": FAST_SCALE}

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Predict `flow` and `confidence` from the inputs `frame1` and `frame2`."""
        frame1, frame2 = inputs["frame1"], inputs["frame2"]
        result = self._run(frame1, frame2, self.options.updates)
        return outputs_of(_full_size(result, frame1), frame1, frame2)

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size, without its confidence."""
        return self.call({"frame1": frame1, "frame2": frame2})["flow"]

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Run the updates for training, and return a list that holds only the final, full-size flow."""
        result = self._run(frame1, frame2, self.options.training_updates)
        flow, _ = flow_and_error(_full_size(result, frame1))
        return [flow]

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Return the final flow in a list, and loss terms for every level, confidence and matching."""
        result = self._run(frame1, frame2, self.options.training_updates)
        flow, _ = flow_and_error(_full_size(result, frame1))
        return [flow], supervision.terms(result, truth, self.options.minority_weights)

    def _run(self, frame1: Tensor, frame2: Tensor, updates: tuple[int, ...]) -> supervision.Pass:
        """Run the whole network on a pair of frames, with so many `updates` at each level, finest first."""
        full_updates, half_updates, middle_updates, coarse_updates = updates
        pyramid = build_pyramid(frame1, frame2)
        middle_features, coarse_features = self.encoder.encode(pyramid.coarse)
        match = match_globally(coarse_features, self.options.epipolar)
        progress = self._run_coarse(coarse_features, match, coarse_updates)
        wide_match = self._run_middle(progress, middle_features, middle_updates)
        self._run_fine(progress, pyramid, half_updates, full_updates)
        return supervision.Pass(match, wide_match, progress.levels)

    def _run_coarse(self, features: Features, match: GlobalMatch, updates: int) -> _Progress:
        """Start an estimate from the global match, and update it at 1/16 size."""
        # The pyramid divides its products by the root of the channels. Undoing that leaves cosines.
        root_of_channels = features.first.shape[-1] ** 0.5
        volume = CorrelationPyramid(features.first * root_of_channels, features.second, levels=1)
        estimate = with_error(match.flow, match.uncertainty[..., :1])
        progress = _Progress(estimate, 0 * features.context, self.options.epipolar)
        progress.begin_level()
        for _ in range(updates):
            costs = volume.lookup(progress.flow(), _COARSE_RADIUS)
            cues = [match.uncertainty, 2 * features.cosine_without_motion()]
            progress.update(self.coarse, Evidence(costs, cues, candidates=[match.flow]), features.context)
        return progress

    def _run_middle(self, progress: _Progress, features: Features, updates: int) -> WideMatch:
        """Upsample the flow estimate in `progress` to 1/8 of the frames' size, and refine it there.

        Returns the result of the wide search for matches, which the loss needs.
        """
        progress.upsample(self.upsamplers[0])
        progress.hidden = depth_to_space(self.handovers[0](progress.hidden))
        match = match_widely(features, progress.flow())
        progress.begin_level()
        for update in range(updates):
            if update == 0:
                costs = match.within(_MIDDLE_RADIUS)
            else:
                costs = correlate(features.first, warp(features.second, progress.flow()), _MIDDLE_RADIUS)
            cues = [2 * features.cosine_without_motion(), 2 * match.cosine]
            progress.update(self.middle, Evidence(costs, cues, candidates=[match.flow]), features.context)
        return match

    def _run_fine(self, progress: _Progress, pyramid: Pyramid, half_updates: int, full_updates: int) -> None:
        """Update `progress` with the fine block, on the half-size frames and then on the full-size ones."""
        full, half, quarter = pyramid.images
        # The middle level has the same size already, unless the frames are large and were shrunk for it.
        rows, columns = (side // fine.CELL for side in size_of(half))
        progress.estimate = resize_flow(progress.estimate, rows, columns)
        hidden = resize(to_float32(self.handovers[1](progress.hidden)), rows, columns)
        progress.hidden = tf.cast(hidden, progress.hidden.dtype)

        self._update_finely(progress, half, quarter, half_updates)
        progress.upsample(self.upsamplers[1])
        progress.hidden = depth_to_space(self.handovers[2](progress.hidden))

        self._update_finely(progress, full, half, full_updates)
        progress.upsample(self.upsamplers[2])

    def _update_finely(self, progress: _Progress, images: Tensor, halves: Tensor, updates: int) -> None:
        """Run the fine block `updates` times on `images`. `halves` are the same frames at half that size."""
        compare = self.comparison.prepare(images, halves)
        progress.begin_level()
        for _ in range(updates):
            evidence, context = compare(progress.flow())
            progress.update(self.fine, evidence, context)


def _full_size(result: supervision.Pass, frame: Tensor) -> Tensor:
    """Enlarge a forward pass's final half-size flow estimate to the size of `frame`, without padding."""
    estimate = result.levels[-1][-1]
    rows, columns = size_of(estimate)
    height, width = size_of(frame)
    return resize(2 * estimate, 2 * rows, 2 * columns)[:, :height, :width]
