"""Import conditional imitation learning (Codevilla et al. 2018) from the checkpoint of CARLA's agent."""

from collections.abc import Mapping

import numpy as np

from vection.core.tasks import COMMANDS, Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

_BRANCHES = ("follow", "straight", "left", "right", "speed")
"""The network's output branches, in the authors' order."""
_CONVOLUTIONS = [32, 32, 64, 64, 128, 128, 256, 256]
"""The channels of each convolution."""
_LAYERS_PER_BLOCK = 4
"""In our model, each convolution is followed by batch normalisation, dropout and an activation."""
_OPTIONS = {
    "crop": [0.192, 0.15],
    "size": [88, 200],
    "keepFramed": True,
    "antialias": True,
    "convolutions": _CONVOLUTIONS,
    "padding": "valid",
    "dense": 512,
    "speed": 128,
    "branch": 256,
    "maxSpeed": 25,
}
"""The options of our `cil` model that give the authors' network."""


def _dense_layers() -> list[tuple[str, str]]:
    """Pair vection's name for each dense layer of the CIL driving network with its bias's original scope.

    The order is the one in which the authors number their kernels, from `W_f_1`.
    """
    layers = [("perception.33", "fc1"), ("perception.35", "fc2")]
    layers += [("measurement.0", "Speed/fc3"), ("measurement.1", "Speed/fc4"), ("joint.0", "fc5")]
    for index, branch in enumerate(_BRANCHES):
        ours = f"branches.{COMMANDS.index(branch)}" if branch in COMMANDS else "speed_branch"
        layers += [(f"{ours}.{n}", f"Branch_{index}/fc{len(layers) + n + 1}") for n in (0, 1)]
        layers += [(f"{ours}.2", f"Branch_{index}")]
    return layers


def _convert(tensors: Tensors, shapes: Mapping[str, Shape]) -> Arrays:
    """Convert the tensors of CARLA's imitation-learning checkpoint to vection's weights, by name.

    `shapes` has the shape of each of vection's weights.
    """
    weights = {}
    for index in range(len(_CONVOLUTIONS)):
        kernel = f"perception.{_LAYERS_PER_BLOCK * index}.kernel"
        norm = f"perception.{_LAYERS_PER_BLOCK * index + 1}"
        theirs = f"bn{index + 1}"
        width = shapes[kernel][-1:]
        weights[kernel] = tensors.take(f"W_c_{index + 1}", shapes[kernel])
        # Their convolutions have a bias, which we fold into the mean. Their normalisation has no scale.
        bias = tensors.take(f"Network/conv_block{index}/Variable", width)
        weights[f"{norm}.moving_mean"] = tensors.take(f"{theirs}/moving_mean", width) - bias
        weights[f"{norm}.moving_variance"] = tensors.take(f"{theirs}/moving_variance", width)
        weights[f"{norm}.beta"] = tensors.take(f"{theirs}/beta", width)
        weights[f"{norm}.gamma"] = np.ones(width, np.float32)
    for number, (ours, scope) in enumerate(_dense_layers(), 1):
        weights[f"{ours}.kernel"] = tensors.take(f"W_f_{number}", shapes[f"{ours}.kernel"])
        weights[f"{ours}.bias"] = tensors.take(f"Network/{scope}/Variable", shapes[f"{ours}.bias"])
    return weights


SYSTEMS = [
    System(
        title="Conditional imitation learning",
        origin="https://github.com/carla-simulator/imitation-learning",
        terms="The released weights are in its authors' repository, under the MIT licence.",
        marks=["W_c_1", "W_c_8", "W_f_1", "W_f_20", "Network/Branch_0/.*"],
        recipe="cil",
        convert=_convert,
        changes={"model.name": "cil", "data.synthetic.routes": 10, "export.size": [88, 200]}
        | {f"model.cil.{key}": value for key, value in _OPTIONS.items()},
        # `vbp` holds kernels that are in the released file, but not in the agent's network.
        unused=r".*/Adam(_1)?|(.*/)?beta[12]_power|Network/vbp/.*|global_step",
    )
]
