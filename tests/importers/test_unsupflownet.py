"""FlowNetS and its loss against the results of ryersonvisionlab/unsupFlownet, on seeded weights."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from vection.importers.system import recognise
from vection.importers.tensors import Tensors
from vection.models.building import build_model
from vection.models.cpu import copies_needed
from vection.models.flow.flownets import FlowNetS
from vection.models.flow.losses.unsupervised import Unsupervised

from tests.importers import tf1_inputs
from tests.support import params, settings

THEIRS = tf1_inputs.reference("unsupflownet")
ON = {"enabled": True}
SWITCHES = {
    "published": {},
    "no edges": {"gradient": ON, "secondOrder": ON},
    "everything": {"gradient": ON, "secondOrder": ON, "edgeAware": True, "backward": ON},
}
STEP, BACKWARD = tf.constant(165_000.0), 0.2


def loss_with(switches):
    return Unsupervised(Unsupervised.Options(**settings("unsupflownet")["loss"]["unsupervised"] | switches))


def pair(height, width, copies=1):
    batch = {}
    for n in "12":
        frame = tf.constant(tf1_inputs.image(f"frame{n}", height, width)[None].repeat(copies, 0))
        batch |= {f"frame{n}": frame, f"clean{n}": frame, f"usable{n}": tf.ones([copies, height, width, 1])}
    return batch


@pytest.mark.parametrize("variant", ["plain", pytest.param("residual", marks=pytest.mark.slow)])
def test_an_import_gives_the_authors_flow(variant):
    theirs = THEIRS[variant]
    tensors = Tensors(Path(), tf1_inputs.weights(theirs["shapes"]))
    system = recognise(tensors)
    model = build_model(params(system.recipe, system.changes))
    variables = model.named_weights()
    for name, values in system.convert(tensors, {name: v.shape for name, v in variables.items()}).items():
        variables[name].assign(values)
    assert not tensors.untaken()

    batch = pair(70, 150, copies_needed(1))
    flow = model.flow(batch["frame1"], batch["frame2"])[0]
    np.testing.assert_allclose(flow[::23, ::37], theirs["flow"], atol=1e-3)
    if variant == "plain":
        # Their weightDecay was 1e-4. It counts each kernel twice, once for each direction's network.
        terms = loss_with(SWITCHES["everything"] | {"l2": 2e-4})(model, pair(64, 128, copies_needed(1)), STEP)
        assert float(sum(terms.values())[0]) == pytest.approx(theirs["loss"], rel=1e-4)


@pytest.mark.parametrize("case", SWITCHES)
def test_each_term_and_its_gradient_are_the_authors(case):
    theirs = THEIRS["losses"][case]
    forward, backward = (tf.constant(tf1_inputs.flow(name, 30, 40)[None]) for name in ("forward", "backward"))
    flows = iter([forward, backward])
    network = SimpleNamespace(estimates=lambda *_, training: [next(flows)])
    with tf.GradientTape() as tape:
        tape.watch(forward)
        terms = loss_with(SWITCHES[case])(network, pair(30, 40), STEP)
        total = sum(terms.values())
    assert float(total[0]) == pytest.approx(theirs["total"], rel=1e-5)

    found = {}  # They log both kinds of smoothness as one, and before the directions are weighed.
    for name, value in terms.items():
        share = BACKWARD if "Backward" in name else 1 - BACKWARD * (case == "everything")
        key = name.replace("asymmetric", "smoothness")
        found[key] = found.get(key, 0) + float(value[0]) / share
    assert found == pytest.approx(theirs["terms"], rel=1e-5)
    gradient = tape.gradient(total, forward).numpy()[0]
    slopes = [(gradient * tf1_inputs.noise(f"direction {n}", gradient.shape)).sum() for n in range(4)]
    assert slopes == pytest.approx(theirs["slopes"], abs=1e-3)


def test_padding_is_cut_off_when_the_decoder_stops_short():
    model = FlowNetS({"encoder": [4, 4, 4], "decoder": [4], "published": True})
    frames = [pair(21, 35)[name] for name in ("frame1", "frame2")]
    assert [tuple(flow.shape[1:3]) for flow in model.estimates(*frames)] == [(3, 5), (6, 9)]
    mean = 255 * np.float32([0.448553, 0.431021, 0.410602])
    padded = [
        np.pad(frame - mean, [(0, 0), (0, 3), (0, 5), (0, 0)]) + mean for frame in map(np.array, frames)
    ]
    np.testing.assert_allclose(model.flow(*frames), model.flow(*padded)[:, :21, :35], atol=1e-6)
