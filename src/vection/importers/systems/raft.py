"""Import RAFT and RAFT-small, from their authors' files or from torchvision's.

The two code bases compute the same, from RGB frames scaled to -1 to 1, and differ only in their names.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from vection.core.tasks import Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

_BATCH_NORM = {
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
"""PyTorch's name for each weight of Keras's batch normalisation."""


@dataclass(frozen=True)
class _Names:
    """The names that another implementation of RAFT gives to each of vection's RAFT layers.

    Attributes:
        encoders: their name for each of our two encoders.
        layers: their name for each of our layers. Inside an encoder or one of its blocks, both names are
            relative to that encoder or block.
        gru: the pattern of a GRU gate's name. `gate` is z, r or q. `half` is "1" or "2", for the
            horizontal and the vertical half of RAFT's separable GRU.
        small_half: what stands for `half` in RAFT-small, whose GRU is not separable.
    """

    encoders: Mapping[str, str]
    layers: Mapping[str, str]
    gru: str
    small_half: str

    def translate(self, ours: str) -> str:
        """Translate one of vection's RAFT layer names into the name that an imported checkpoint uses.

        An example of `ours` is `context_encoder.blocks.2.convs.0.norm`.
        """
        top, _, rest = ours.partition(".")
        if top not in self.encoders:
            return self.layers[ours]
        place = self.encoders[top]
        block = re.fullmatch(r"blocks\.(\d)\.(.+)", rest)
        if block:
            stage, index = divmod(int(block[1]), 2)  # They group the blocks in pairs.
            place = f"{place}.layer{stage + 1}.{index}"
            rest = block[2]
        return f"{place}.{self.layers[rest]}"


_AUTHORS = _Names(
    {"feature_encoder": "fnet", "context_encoder": "cnet"},
    {
        "stem.conv": "conv1",
        "stem.norm": "norm1",
        **{f"convs.{n}.{kind}": f"{kind}{n + 1}" for n in range(3) for kind in ("conv", "norm")},
        "shortcut.conv": "downsample.0",
        "shortcut.norm": "downsample.1",
        "head.conv": "conv2",
        **{f"motion_encoder.of_correlations.{n}": f"update_block.encoder.convc{n + 1}" for n in (0, 1)},
        **{f"motion_encoder.of_flow.{n}": f"update_block.encoder.convf{n + 1}" for n in (0, 1)},
        "motion_encoder.of_both": "update_block.encoder.conv",
        **{f"flow_head.convs.{n}": f"update_block.flow_head.conv{n + 1}" for n in (0, 1)},
        "mask_head.convs.0": "update_block.mask.0",
        "mask_head.convs.1": "update_block.mask.2",
    },
    gru="update_block.gru.conv{gate}{half}",
    small_half="",
)
_TORCHVISION = _Names(
    {"feature_encoder": "feature_encoder", "context_encoder": "context_encoder"},
    {
        "stem.conv": "convnormrelu.0",
        "stem.norm": "convnormrelu.1",
        **{f"convs.{n}.conv": f"convnormrelu{n + 1}.0" for n in range(3)},
        **{f"convs.{n}.norm": f"convnormrelu{n + 1}.1" for n in range(3)},
        "shortcut.conv": "downsample.0",
        "shortcut.norm": "downsample.1",
        "head.conv": "conv",
        "motion_encoder.of_correlations.0": "update_block.motion_encoder.convcorr1.0",
        "motion_encoder.of_correlations.1": "update_block.motion_encoder.convcorr2.0",
        **{f"motion_encoder.of_flow.{n}": f"update_block.motion_encoder.convflow{n + 1}.0" for n in (0, 1)},
        "motion_encoder.of_both": "update_block.motion_encoder.conv.0",
        **{f"flow_head.convs.{n}": f"update_block.flow_head.conv{n + 1}" for n in (0, 1)},
        "mask_head.convs.0": "mask_predictor.convrelu.0",
        "mask_head.convs.1": "mask_predictor.conv",
    },
    gru="update_block.recurrent_block.convgru{half}.conv{gate}",
    small_half="1",
)


def _convert(names: _Names, small: bool, tensors: Tensors, shapes: Mapping[str, Shape]) -> Arrays:
    """Convert the tensors of a RAFT checkpoint, whose layers have these `names`, to vection's weights.

    `small` says whether it is RAFT-small, and `shapes` has the shape of each of our weights.
    """
    weights: Arrays = {}
    for index, half in enumerate([names.small_half] if small else "12"):
        gates = [names.gru.format(gate=gate, half=half) for gate in "zrq"]
        weights |= _convert_gru(tensors, gates, f"grus.{index}", shapes)
    for ours in [name for name in shapes if name not in weights]:
        layer, _, kind = ours.rpartition(".")
        if kind == "kernel":
            weights[ours] = tensors.kernel(f"{names.translate(layer)}.weight", shapes[ours])
            continue
        theirs = f"{names.translate(layer)}.{_BATCH_NORM.get(kind, kind)}"
        # The authors' file has a shortcut's normalisation under two names. Safetensors keeps only one.
        alias = theirs.replace("downsample.1", "norm3")
        weights[ours] = tensors.take(alias if alias in tensors.names else theirs, shapes[ours])
    return weights


def _convert_gru(tensors: Tensors, gates: list[str], ours: str, shapes: Mapping[str, Shape]) -> Arrays:
    """Rearrange the three GRU `gates` (z, r and q) of a RAFT checkpoint into vection's GRU weights.

    Each of their gates is one convolution over the hidden state, the context and the motion. The context is
    the same at every update, so we give its part of all three gates a convolution of its own.
    """
    height, width, varying, hidden = shapes[f"{ours}.candidate.kernel"]
    context = shapes[f"{ours}.of_context.kernel"][2]
    shape = (height, width, varying + context, hidden)
    kernel = np.concatenate([tensors.kernel(f"{gate}.weight", shape) for gate in gates], -1)
    of_context = slice(hidden, hidden + context)
    rest = np.delete(kernel, of_context, 2)
    return {
        f"{ours}.of_context.kernel": kernel[:, :, of_context],
        f"{ours}.of_context.bias": np.concatenate([tensors.take(f"{g}.bias", (hidden,)) for g in gates]),
        f"{ours}.gates.kernel": rest[..., : 2 * hidden],
        f"{ours}.candidate.kernel": rest[..., 2 * hidden :],
    }


def _system(names: _Names, small: bool, origin: str, terms: str) -> System:
    """Describe how to recognise and import one code base's checkpoints of RAFT, or of RAFT-small."""
    only_in_this_size = (
        ["feature_encoder.blocks.0.convs.2.conv", "context_encoder.blocks.5.convs.2.conv"]
        if small
        else ["mask_head.convs.0", "motion_encoder.of_correlations.1"]
    )
    marks = [names.translate(layer) for layer in ("feature_encoder.stem.conv", *only_in_this_size)]
    return System(
        title="RAFT-small" if small else "RAFT",
        origin=origin,
        terms=terms,
        marks=[re.escape(f"{mark}.weight") for mark in marks],
        recipe="raft-small-chairs" if small else "raft",
        convert=partial(_convert, names, small),
        changes={
            "baseLR": 1.25e-4,  # The authors' rate for every stage after the first.
            "model.name": "raft",
            "model.raft.small": small,
            "model.raft.iterations": 12,
            "model.raft.freezeBatchNorm": True,
        },
        unused=r".*\.num_batches_tracked|cnet\.layer\d\.0\.downsample\.1\..*",
    )


_TERMS = "The code is BSD-3-Clause; the weights state no terms, and their training data's may apply."
SYSTEMS = [
    _system(names, small, origin, _TERMS)
    for names, origin in (
        (_AUTHORS, "https://github.com/princeton-vl/RAFT"),
        (_TORCHVISION, "https://github.com/pytorch/vision"),
    )
    for small in (False, True)
]
