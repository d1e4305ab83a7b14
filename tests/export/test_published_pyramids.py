"""The hard masks and the padding of the `published` PWC-Net and DWARF, in the other runtimes."""

from pathlib import Path

import numpy as np
import pytest

from vection.core.tasks import TASKS
from vection.export import converters, runtimes
from vection.models.building import build_model, frozen, predictor
from vection.runtime.metadata import FORMAT_VERSION
from vection.runtime.onnx_runtime import open_onnx

from tests.support import params, picture

COMMON = {"pyramid": [4, 4, 4], "context": [4], "radius": 1, "published": True}
NARROW = {"pwcnet": COMMON | {"estimator": [4]}, "dwarf": COMMON | {"trunk": [4], "heads": [4]}}


@pytest.mark.slow
@pytest.mark.parametrize("name", NARROW)
def test_onnx_and_litert_agree_with_the_model(name):
    recipe, rng = params(name, {f"model.{name}": NARROW[name]}), np.random.default_rng(0)
    model, task = build_model(recipe), recipe.task
    for weight in model.weights:  # Untrained, it would hardly warp.
        weight.assign(rng.normal(0, 1.5 / np.sqrt(np.prod(weight.shape[:3])), weight.shape))
    card = {"task": task, "formatVersion": FORMAT_VERSION}
    converters.write_onnx(Path("model.onnx"), frozen(task, model), task)
    converters.attach_card(Path("model.onnx"), card)
    converters.write_litert(Path("model.tflite"), frozen(task, model, (19, 29)))
    trained, onnx = predictor(task, model), open_onnx(Path("model.onnx")).predict
    for exported, size in (
        (onnx, (19, 29)),
        (onnx, (32, 24)),
        (runtimes.open_litert(Path("model.tflite")), (19, 29)),
    ):
        batch = {port: picture(*size, n)[None] for n, port in enumerate(TASKS[task].inputs)}
        expected, found = trained(batch), exported(batch)
        assert np.abs(expected["flow"]).mean() > 1
        for output, values in expected.items():
            np.testing.assert_allclose(found[output], values, atol=0.01)
