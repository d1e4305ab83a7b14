"""DWARF from its authors' TensorFlow 1 checkpoints.

Their network concatenates channels in another order than ours, and its disparities are negative.
Both are undone in the weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vection.core.tasks import Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

PYRAMID = [16, 32, 64, 96, 128, 196]
TRUNK, HEADS = [128, 128, 96], [64, 32]
CONTEXT = [128, 128, 128, 96, 64, 32]
RADIUS = 4
OUTPUTS = (
    ("optical_flow", "flow", 1),
    ("disparity", "disparity", -1),
    ("disparity_change", "disparity_change", -1),
)
"""In our order: their name for each output's branch, their name for it elsewhere, and its sign."""


class Channels(NamedTuple):
    """Our channel i of a tensor is `signs[i]` times their channel `order[i]`."""

    order: np.ndarray
    signs: np.ndarray

    def densely(self, width: int) -> "Channels":
        """With a dense layer's output, which they put last and we put first."""
        added = len(self.order) + np.arange(width)
        return Channels(
            np.concatenate([added, self.order]), np.concatenate([np.ones(width, "f4"), self.signs])
        )


@dataclass
class _Copier:
    tensors: Tensors
    shapes: Mapping[str, Shape]
    scope: str
    weights: Arrays = field(default_factory=dict)

    def layer(self, ours: str, theirs: str, inputs: Channels | None = None, sign: int = 1) -> None:
        """Copy a layer that reads `inputs`, and multiply its output by `sign`."""
        kernel = self.tensors.take(f"{self.scope}{theirs}/weights", self.shapes[f"{ours}.kernel"])
        bias = self.tensors.take(f"{self.scope}{theirs}/biases", self.shapes[f"{ours}.bias"])
        if inputs and ours.startswith("up_"):  # A transposed convolution has its inputs last.
            kernel = kernel[..., inputs.order] * inputs.signs
        elif inputs:
            kernel = kernel[:, :, inputs.order] * inputs.signs[:, None]
        self.weights |= {f"{ours}.kernel": sign * kernel, f"{ours}.bias": sign * bias}

    def dense_block(self, ours: str, theirs: str, widths: list[int], inputs: Channels) -> Channels:
        for index, width in enumerate(widths):
            self.layer(f"{ours}.{index}", f"{theirs}/estimator_block_{index}/Conv", inputs)
            inputs = inputs.densely(width)
        return inputs


def convert(tensors: Tensors, shapes: Mapping[str, Shape]) -> Arrays:
    # Every name starts with the `network_name` of the run's configuration: "dwarf", as released.
    scope = next(name.partition("decoder/")[0] for name in tensors.names if "decoder/block_" in name)
    copy = _Copier(tensors, shapes, scope)
    for level, index in np.ndindex(len(PYRAMID), 3):
        copy.layer(f"encoder.{level}.{index}", f"Encoder/level_{level + 1}/{_conv(index)}")
    for stage, level in enumerate(range(len(PYRAMID), 1, -1)):
        block = f"decoder/block_{level}/estimator"
        shared = copy.dense_block(f"trunks.{stage}", block, TRUNK, _evidence(level))
        for output, (branch, name, sign) in enumerate(OUTPUTS):
            at = f"{stage}.{output}"
            features = copy.dense_block(f"branches.{at}", f"{block}/{branch}", HEADS, shared)
            copy.layer(f"heads.{at}", f"{block}/{branch}/Conv", features, sign)
            if level > 2:
                count = shapes[f"heads.{at}.bias"][0]
                estimate = Channels(np.arange(count), np.full(count, sign, "f4"))
                copy.layer(f"up_estimates.{at}", f"{block}/upsample_motion_vectors/{name}", estimate, sign)
                copy.layer(f"up_features.{at}", f"{block}/upsample_features/{name}", features)
                continue
            for index in range(len(CONTEXT) + 1):
                copy.layer(
                    f"contexts.{output}.{index}",
                    f"{block}/context_network_{name}/{_conv(index)}",
                    features if index == 0 else None,
                    sign if index == len(CONTEXT) else 1,
                )
    return copy.weights


def _conv(index: int) -> str:
    return f"Conv_{index}" if index else "Conv"


def _evidence(level: int) -> Channels:
    """What a level's first layer reads."""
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
