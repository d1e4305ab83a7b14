"""Import DWARF from its authors' TensorFlow 1 checkpoints.

Their network concatenates channels in another order than ours, and its disparities are negative.
We undo both in the weights, so the network's code needs no special case.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vection.core.tasks import Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

# These are the published values of our model's options.
PYRAMID = [16, 32, 64, 96, 128, 196]
TRUNK = [128, 128, 96]
HEADS = [64, 32]
CONTEXT = [128, 128, 128, 96, 64, 32]
RADIUS = 4

FINEST_LEVEL = 2
"""The last pyramid level that has an estimator, at a quarter of the height and width."""
OUTPUTS = (
    ("optical_flow", "flow", 1),
    ("disparity", "disparity", -1),
    ("disparity_change", "disparity_change", -1),
)
"""For each output, in our order: the authors' name for its branch, their name for it elsewhere, its sign."""


class Channels(NamedTuple):
    """The permutation and signs that map a feature map's channels from the original DWARF to vection's.

    Our channel `i` is `signs[i]` times their channel `order[i]`.
    """

    order: np.ndarray
    signs: np.ndarray

    def after_dense_layer(self, width: int) -> "Channels":
        """Return this mapping of channels, extended by the `width` channels that a DenseNet layer adds.

        The authors put the new channels last, and we put them first.
        """
        added = len(self.order) + np.arange(width)
        return Channels(
            np.concatenate([added, self.order]), np.concatenate([np.ones(width, "f4"), self.signs])
        )


@dataclass
class _Copier:
    """Copies layers from an original DWARF checkpoint, reordering and negating channels to suit vection.

    Attributes:
        tensors: the authors' checkpoint.
        shapes: the shape of each of our weights.
        scope: the prefix of all of the authors' names.
        weights: our weights that have been copied so far.
    """

    tensors: Tensors
    shapes: Mapping[str, Shape]
    scope: str
    weights: Arrays = field(default_factory=dict)

    def layer(self, ours: str, theirs: str, inputs: Channels | None = None, sign: int = 1) -> None:
        """Copy one layer's kernel and bias from an original DWARF checkpoint into vection's weights.

        Args:
            ours: our name for the layer.
            theirs: the authors' scope for it.
            inputs: how the channels that it reads relate to theirs, or None if they are the same.
            sign: -1 to negate its output.
        """
        kernel = self.tensors.take(f"{self.scope}{theirs}/weights", self.shapes[f"{ours}.kernel"])
        bias = self.tensors.take(f"{self.scope}{theirs}/biases", self.shapes[f"{ours}.bias"])
        if inputs and ours.startswith("up_"):  # A transposed convolution has its inputs last.
            kernel = kernel[..., inputs.order] * inputs.signs
        elif inputs:
            kernel = kernel[:, :, inputs.order] * inputs.signs[:, None]
        self.weights |= {f"{ours}.kernel": sign * kernel, f"{ours}.bias": sign * bias}

    def dense_block(self, ours: str, theirs: str, widths: list[int], inputs: Channels) -> Channels:
        """Copy a DenseNet block's weights from a DWARF checkpoint, and return its output's channel map."""
        for index, width in enumerate(widths):
            self.layer(f"{ours}.{index}", f"{theirs}/estimator_block_{index}/Conv", inputs)
            inputs = inputs.after_dense_layer(width)
        return inputs

    def context_network(self, ours: str, theirs: str, inputs: Channels, sign: int) -> None:
        """Copy the weights of a context network, which refines one output, from a DWARF checkpoint.

        `inputs` maps the channels that its first layer reads, and `sign` multiplies its last layer's output.
        """
        last = len(CONTEXT)
        for index in range(last + 1):
            self.layer(
                f"{ours}.{index}",
                f"{theirs}/{_conv_scope(index)}",
                inputs if index == 0 else None,
                sign if index == last else 1,
            )


def convert(tensors: Tensors, shapes: Mapping[str, Shape]) -> Arrays:
    """Convert the tensors of an original DWARF checkpoint to vection's weights, by name.

    `shapes` has the shape of each of vection's weights.
    """
    # Every name starts with the `network_name` of the run's configuration: "dwarf", as released.
    scope = next(name.partition("decoder/")[0] for name in tensors.names if "decoder/block_" in name)
    copy = _Copier(tensors, shapes, scope)
    for level, index in np.ndindex(len(PYRAMID), 3):
        copy.layer(f"encoder.{level}.{index}", f"Encoder/level_{level + 1}/{_conv_scope(index)}")
    for stage, level in enumerate(range(len(PYRAMID), FINEST_LEVEL - 1, -1)):
        block = f"decoder/block_{level}/estimator"
        shared = copy.dense_block(f"trunks.{stage}", block, TRUNK, _input_channels(level))
        for output, (branch, name, sign) in enumerate(OUTPUTS):
            at = f"{stage}.{output}"
            features = copy.dense_block(f"branches.{at}", f"{block}/{branch}", HEADS, shared)
            copy.layer(f"heads.{at}", f"{block}/{branch}/Conv", features, sign)
            if level > FINEST_LEVEL:
                count = shapes[f"heads.{at}.bias"][0]
                estimate = Channels(np.arange(count), np.full(count, sign, "f4"))
                copy.layer(f"up_estimates.{at}", f"{block}/upsample_motion_vectors/{name}", estimate, sign)
                copy.layer(f"up_features.{at}", f"{block}/upsample_features/{name}", features)
            else:
                copy.context_network(f"contexts.{output}", f"{block}/context_network_{name}", features, sign)
    return copy.weights


def _conv_scope(index: int) -> str:
    """Return the name that TensorFlow 1 gives to convolution number `index` of a scope, counted from 0."""
    return f"Conv_{index}" if index else "Conv"


def _input_channels(level: int) -> Channels:
    """Map the input channels of one pyramid level's estimator from the original DWARF's order to ours.

    That input holds the cost volumes. Below the coarsest level, it also holds the first left frame's
    features, and the estimates and features that come from the level above.
    """
    side = 2 * RADIUS + 1
    theirs = {"stereo": 2 * side, "3d": side**2, "2d": side**2}
    ours = ["stereo", "2d", "3d"]
    if level < len(PYRAMID):
        theirs |= {"left1": PYRAMID[level - 1], "disparities": 2, "flow": 2}
        theirs |= {"disparity features": 2, "flow features": 2}
        ours += ["left1", "flow", "disparities", "flow features", "disparity features"]
    parts = np.repeat(list(theirs), list(theirs.values()))
    order = np.concatenate([np.flatnonzero(parts == name) for name in ours])
    return Channels(order, np.where(parts[order] == "disparities", -1, 1).astype("f4"))


SYSTEMS = [
    System(
        title="DWARF",
        origin="https://github.com/FilippoAleotti/DWARF-Tensorflow",
        terms="Its code is under Apache-2.0; its weights state no terms of their own.",
        marks=[
            rf"(.+/)?decoder/block_{level}/estimator/disparity_change/Conv/weights" for level in range(2, 7)
        ],
        recipe="dwarf",
        convert=convert,
        changes={
            "model.name": "dwarf",
            "model.dwarf": {
                "pyramid": PYRAMID,
                "trunk": TRUNK,
                "heads": HEADS,
                "context": CONTEXT,
                "radius": RADIUS,
                "dense": True,
                "correlation3d": True,
                "refinement": True,
                "published": True,
            },
        },
        unused=r".*/Adam(_1)?|beta[12]_power|Variable|global_step",  # Their step counter has no name.
    )
]
