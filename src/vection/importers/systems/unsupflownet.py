"""Import UnsupFlownet (Yu, Harley and Derpanis 2016): FlowNetS, as its TensorFlow 1 trainer saves it.

The kernels' layout and the order of every concatenation are the same as ours, so only the names differ.
"""

from collections.abc import Mapping
from functools import partial

from vection.core.tasks import Arrays
from vection.importers.system import System
from vection.importers.tensors import Shape, Tensors

_LEVELS = 6
"""How many times the encoder halves the frames."""


def _nth(scope: str, index: int) -> str:
    """Return the name that TensorFlow 1 gives to copy number `index` of a scope: `a`, `a_1`, `a_2`."""
    return f"{scope}_{index}" if index else scope


def _scopes(residual: bool) -> dict[str, str]:
    """Map each of vection's FlowNetS layers to its TensorFlow scope in an UnsupFlownet checkpoint."""
    plain = ["0.0", "1.0", *(f"{level}.{layer}" for level in range(2, _LEVELS) for layer in (0, 1))]
    scopes = {f"encoder.{at}": f"{_nth('reluConv', index)}/conv" for index, at in enumerate(plain)}
    for level in range(1, _LEVELS) if residual else ():
        block = _nth("resBlock", level - 1)
        scopes[f"encoder.{level}.0.shortcut"] = f"{block}/resLayerStride/resSkip/conv"
        for index, unit in enumerate(("resLayerStride", "resLayer")):
            scopes[f"encoder.{level}.{index}.body.0"] = f"{block}/{unit}/reluConv/conv"
            scopes[f"encoder.{level}.{index}.body.1"] = f"{block}/{unit}/conv"
    for index in range(_LEVELS):
        scopes[f"up_features.{index}"] = f"{_nth('reluDeconv', index)}/deconv"
        scopes[f"up_flows.{index}"] = f"{_nth('flowRefinementConcat', index)}/upsampleFlow/deconv"
    return scopes | {f"heads.{index}": f"predict_flow{_LEVELS - index}/conv" for index in range(_LEVELS + 1)}


def _convert(tensors: Tensors, shapes: Mapping[str, Shape], residual: bool) -> Arrays:
    """Convert the tensors of an UnsupFlownet checkpoint to vection's weights, by name.

    `shapes` has the shape of each of vection's weights.
    """
    scopes = _scopes(residual)
    kinds = {"kernel": "weights", "bias": "biases"}
    weights = {}
    for name, shape in shapes.items():
        layer, _, kind = name.rpartition(".")
        weights[name] = tensors.take(f"netShare/{scopes[layer]}/{kinds[kind]}", shape)
    return weights


def _system(residual: bool) -> System:
    """Describe how to recognise and import UnsupFlownet's checkpoints, plain or `residual` (`resnet`)."""
    encoder = ("resBlock", "resBlock_4") if residual else ("reluConv_1", "reluConv_9")
    scopes = (*encoder, "predict_flow0", "predict_flow6", "flowRefinementConcat")
    options = {
        "encoder": [64, 128, 256, 512, 512, 1024],
        "decoder": [512, 256, 128, 64, 32, 16],
        "residual": residual,
        "scale": 20,  # Their `flowScale`, which a checkpoint does not record.
        "normalise": False,
        "published": True,
    }
    return System(
        title="UnsupFlownet",
        origin="https://github.com/ryersonvisionlab/unsupFlownet",
        terms="Its code is under the MIT licence; its authors give no separate terms for the weights.",
        marks=[f"netShare/{scope}/.*" for scope in scopes],
        recipe="unsupflownet",
        convert=partial(_convert, residual=residual),
        changes={"model.name": "flownets"}
        | {f"model.flownets.{key}": value for key, value in options.items()},
        unused="solver/.*",
    )


SYSTEMS = [_system(residual=False), _system(residual=True)]
