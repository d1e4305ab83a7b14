"""Import PWC-Net from NVlabs' PyTorch files, `pwc_net.pth.tar` and `pwc_net_chairs.pth.tar`."""

from collections.abc import Iterator, Mapping

import numpy as np

from vection.core.tasks import Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

# These are the published values of our model's options.
PYRAMID = [16, 32, 64, 96, 128, 196]
ESTIMATOR = [128, 128, 96, 64, 32]
CONTEXT = [128, 128, 128, 96, 64, 32]
RADIUS = 4

UPSAMPLED_CHANNELS = 4
"""A level gets two channels of flow, and two of features, from the level above."""


def convert(tensors: Tensors, shapes: Mapping[str, Shape]) -> Arrays:
    """Convert the tensors of NVlabs' PWC-Net checkpoint to vection's weights, by name.

    `shapes` has the shape of each of vection's weights.
    """
    weights = {}
    for ours, theirs, level in _layers():
        kernel = tensors.kernel(f"{theirs}.weight", shapes[f"{ours}.kernel"])
        if level and level < len(PYRAMID):
            axis = 3 if ours.startswith("up_") else 2  # A transposed convolution has its inputs last.
            kernel = kernel.take(_features_first(kernel.shape[axis], PYRAMID[level - 1]), axis)
        weights[f"{ours}.kernel"] = kernel
        weights[f"{ours}.bias"] = tensors.take(f"{theirs}.bias", shapes[f"{ours}.bias"])
    weights["encoder.0.0.kernel"] = weights["encoder.0.0.kernel"][:, :, ::-1]  # Theirs reads BGR, ours RGB.
    return weights


def _layers() -> Iterator[tuple[str, str, int | None]]:
    """Yield each PWC-Net layer's name in vection, its name in NVlabs' files, and a pyramid level or None.

    The level is the one whose densely connected block the layer reads.
    """
    for level in range(1, 7):
        for index, letters in enumerate(("aa", "a", "b") if level == 6 else ("a", "aa", "b")):
            yield f"encoder.{level - 1}.{index}", f"conv{level}{letters}.0", None
    for stage, level in enumerate(range(6, 1, -1)):
        for index in range(len(ESTIMATOR)):
            yield f"estimators.{stage}.{index}", f"conv{level}_{index}.0", level
        yield f"heads.{stage}", f"predict_flow{level}", level
        if level > 2:
            yield f"up_flows.{stage}", f"deconv{level}", None
            yield f"up_features.{stage}", f"upfeat{level}", level
    for index in range(len(CONTEXT)):
        yield f"context.{index}", f"dc_conv{index + 1}.0", None if index else 2
    yield f"context.{len(CONTEXT)}", "dc_conv7", None


def _features_first(channels: int, features: int) -> np.ndarray:
    """Return the permutation from NVlabs' order of a PWC-Net decoder layer's input channels to vection's.

    Their input ends with the cost volume, the first frame's features, and the channels from the level above.
    Ours has the features before the cost volume.

    Args:
        channels: how many input channels the layer has.
        features: how many of them are the first frame's features.
    """
    from_above_start = channels - UPSAMPLED_CHANNELS
    features_start = from_above_start - features
    costs_start = features_start - (2 * RADIUS + 1) ** 2
    starts = [costs_start, features_start, from_above_start]
    earlier, costs, first, from_above = np.split(np.arange(channels), starts)
    return np.concatenate([earlier, first, costs, from_above])


SYSTEMS = [
    System(
        title="PWC-Net",
        origin="https://github.com/NVlabs/PWC-Net",
        terms="NVIDIA's weights are for non-commercial use only (CC BY-NC-SA 4.0).",
        marks=[
            rf"{name}\.weight" for name in (r"conv1a\.0", r"conv6_0\.0", r"dc_conv1\.0", "upfeat6", "upfeat3")
        ],
        recipe="pwcnet",
        convert=convert,
        changes={
            "model.name": "pwcnet",
            "model.pwcnet": {
                "pyramid": PYRAMID,
                "estimator": ESTIMATOR,
                "context": CONTEXT,
                "radius": RADIUS,
                "published": True,
            },
        },
        unused=r"deconv2\.(weight|bias)",  # Their network makes this layer, and never calls it.
    )
]
