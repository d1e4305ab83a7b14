"""An export from the cache is the export that converting gives."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from vection.checkpoints.archive import Checkpoint, History
from vection.core import cache
from vection.core.tasks import TASKS
from vection.export import converters, exporting
from vection.export.card import model_card
from vection.export.parity import check_batches
from vection.models.building import build_model, settled
from vection.models.templates import find_weights

from tests.support import TINY, configure, params, picture

FORMATS = ["savedmodel", "onnx", "litert"]
SMALL = {"export": {"formats": FORMATS, "size": [64, 64]}}


def exported(chosen, seed, folder):
    """Export the network with weights that look trained. Returns each format's outputs for one batch."""
    model, rng = build_model(chosen), np.random.default_rng(seed)
    model.set_weights([w + np.float32(0.003) * rng.random(w.shape, np.float32) for w in model.get_weights()])
    ports = TASKS[chosen.task].inputs
    sample = {
        n: picture(64, 64, i) if p.shape else np.ones((), p.dtype) for i, (n, p) in enumerate(ports.items())
    }
    card = model_card(chosen, {}, Checkpoint(0, {}, History(), {}, [], np.empty(0), {}))
    Path(folder).mkdir()
    exporting.export(chosen, model, [sample], card, Path(folder))
    batch = check_batches(chosen.task, [sample], (64, 64))[0]
    return {
        name: exporting._open(name, Path(folder, exporting.FILES[name]), card)(batch)
        for name in chosen.export.formats
    }


def check_cached_equals_converted(recipe, changes, monkeypatch):
    """Returns the formats that came from the cache."""
    configure(recipe, changes)
    chosen = settled(params(recipe, changes))
    exported(chosen, 1, "first")
    cached = sorted(entry.parent.name.rpartition("-")[0] for entry in Path("work/cache").glob("*/*.zip"))
    cached = [kind for kind in cached if kind != "graph"]  # The SavedModel is made from that one.
    with monkeypatch.context() as patch:
        if len(cached) == len(chosen.export.formats):
            patch.delattr(converters, "write_onnx")
        from_cache = exported(chosen, 2, "second")
    shutil.rmtree("work", ignore_errors=True)
    np.testing.assert_equal(from_cache, exported(chosen, 2, "third"))
    return cached


@pytest.mark.parametrize(
    ("network", "cached"),
    [
        ({"name": "compact", "compact": {"width": 4, "repeats": 1, "trainingUpdates": [1]}}, ["onnx"]),
        (TINY["model"], []),  # ONNX Runtime folds its output's scale into the last kernel.
    ],
)
def test_a_small_network(network, cached, monkeypatch):
    changes = {"model": network, "export": {"formats": ["onnx"], "size": [64, 64]}}
    assert check_cached_equals_converted("compact", changes, monkeypatch) == cached


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe", ["scout", "kestrel", "pwcnet-cpu", "unsupflownet-cpu", "dwarf-cpu", "pilot"]
)
def test_each_network(recipe, monkeypatch):
    cached = check_cached_equals_converted(recipe, SMALL, monkeypatch)
    assert recipe != "scout" or cached == sorted(FORMATS)


def test_weights_are_found_in_any_order_of_axes_and_only_if_all_are_there():
    rng = np.random.default_rng(0)
    kernel, bias = rng.random((2, 3), np.float32), rng.random(3, np.float32)
    content = b"x" + kernel.T.tobytes() + b"yy" + bias.tobytes() + bias.tobytes()
    assert find_weights(content, [kernel, bias]) == [(0, (1, 0), 1), (1, (0,), 27), (1, (0,), 39)]
    assert find_weights(content, [kernel, 2 * bias]) is None  # As if a converter had folded a factor into it.
    assert find_weights(content, [kernel, bias, bias]) is None
    assert find_weights(content + bytes(12), [kernel, 0 * bias]) is None


def test_the_cache_drops_what_was_used_least_recently(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    for age, name in enumerate("abc"):
        file = cache.cache_folder(name) / "entry"
        file.parent.mkdir(parents=True)
        file.write_bytes(bytes(10))
        os.utime(file, (age, age))
    cache.cache_folder("a")
    cache.trim_cache()
    assert sorted(file.parent.name[0] for file in Path("work/cache").glob("*/*")) == ["a", "c"]
