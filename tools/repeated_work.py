"""Remove the work that a flow network's optimised ONNX graph does more than once.

A graph for frames of any size asks many tensors for their shape, and computes slices, grids and sampling
positions from each answer. Most answers are equal, but ONNX Runtime cannot tell. On small frames, repeating
that arithmetic takes about a twentieth of the time. ONNX Runtime also dequantises a tensor anew for each
operator that reads it.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import onnx
import onnxruntime

from vection.core.console import VectionError
from vection.core.tasks import Arrays
from vection.export.onnx_int8 import remove_unused

RANDOM_TRIALS = 40
"""At how many random sizes two tensors must be equal to count as the same."""
MAX_TRIAL_SIDE_PX = 1600
EXTREME_SIZES = [(1, 1), (9, 6000), (6000, 9), (2160, 3840)]
"""Heights and widths that are always tried, since Kestrel limits its coarse levels' sides and area."""


def without_repeated_work(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a copy of a model in which no size is computed twice, and no operator repeats another.

    Equal sizes are found by trying many sizes. The result is then checked at other sizes.

    Raises:
        VectionError: if its outputs differ from the model's in any bit.
    """
    merged = deepcopy(model)
    _read_first_copies(merged.graph, _first_equal_tensors(model, _size_tensors(model.graph)))
    still_read = remove_unused(merged.graph)
    for index, annotation in reversed(list(enumerate(merged.graph.value_info))):
        if annotation.name not in still_read:
            del merged.graph.value_info[index]

    before, after = _session(model), _session(merged)
    for batch in _trial_batches(seed=1):
        if not all(map(np.array_equal, before.run(None, batch), after.run(None, batch))):
            shape = list(batch["frame1"].shape)
            raise VectionError(f"merging sizes changed the flow of {shape}. Add that to EXTREME_SIZES.")
    return merged


def _read_first_copies(graph: onnx.GraphProto, equal_sizes: dict[str, str]) -> None:
    """Make every operator read the first copy of each input, so that nothing reads the later copies.

    A tensor is a copy if `equal_sizes` maps it to an earlier one, or if an earlier operator of the same kind
    made it from the same inputs.
    """
    first_equal = dict(equal_sizes)
    first_outputs: dict[tuple, list[str]] = {}
    for node in graph.node:
        node.input[:] = [first_equal.get(name, name) for name in node.input]
        work = (node.op_type, tuple(node.input), str(node.attribute), len(node.output))
        outputs = first_outputs.setdefault(work, list(node.output))
        first_equal |= {
            name: first for name, first in zip(node.output, outputs, strict=True) if name != first
        }


def _size_tensors(graph: onnx.GraphProto) -> list[str]:
    """Name the tensors that depend on no pixel, in the order in which they are computed."""
    known = {"", *(constant.name for constant in graph.initializer)}  # An omitted input has an empty name.
    names: list[str] = []
    for node in graph.node:
        if node.op_type == "Shape" or known.issuperset(node.input):
            known.update(node.output)
            names += node.output
    return names


def _first_equal_tensors(model: onnx.ModelProto, names: list[str]) -> dict[str, str]:
    """Map each of these tensors to the first of them that has its type, shape and values in every trial."""
    probe = deepcopy(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = _session(probe)
    trials = [
        [(values.dtype, values.shape, values.tobytes()) for values in session.run(names, batch)]
        for batch in _trial_batches(seed=0)
    ]
    first: dict[tuple, str] = {}
    return {
        name: first.setdefault(seen, name)
        for name, seen in zip(names, zip(*trials, strict=True), strict=True)
    }


def _trial_batches(seed: int) -> Iterator[Arrays]:
    """Yield frames of noise, at the extreme sizes and at random ones. Some batches have several pairs."""
    rng = np.random.default_rng(seed)
    shapes = [(1, *size) for size in EXTREME_SIZES]
    for _ in range(RANDOM_TRIALS):
        # Squaring makes small, quick trials likelier.
        height, width = 1 + (MAX_TRIAL_SIDE_PX * rng.random(2) ** 2).astype(int)
        shapes.append((int(rng.integers(1, 4)), height, width))
    for shape in shapes:
        yield {name: rng.integers(256, size=(*shape, 3), dtype=np.uint8) for name in ("frame1", "frame2")}


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """Start a session that runs a graph exactly as it is."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
