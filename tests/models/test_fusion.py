"""XLA has compiled correct code into wrong numbers, so compiled graphs are compared with plain ones."""

from contextlib import nullcontext

import numpy as np
import pytest
import tensorflow as tf

from vection.data.tasks import DATA
from vection.models.building import build_model
from vection.models.loss import Loss
from vection.models.ops.fusion import fused, fusing, reused
from vection.models.ops.resizing import box_filter
from vection.models.tasks import LOSSES
from vection.params.loading import choose

from tests.support import params

SMALL = {"augment.crop": [24, 32], "data.synthetic.size": [24, 32], "batchSize": 2}
COMPACT = {"name": "compact", "compact": {"width": 8, "trainingUpdates": [1]}}
PLAIN = {"name": "flownets", "flownets": {"encoder": [4], "decoder": [4]}}
RECIPES = ("kestrel", "compact", "scout", "footage-only", "pwcnet-cpu", "unsupflownet-cpu", "dwarf-cpu")


def assert_compiling_changes_nothing(chosen):
    """Check that XLA-compiled subgraphs change neither the loss nor its gradient."""
    data, rng = DATA[chosen.task], np.random.default_rng(0)
    model, (loss, options) = build_model(chosen), choose("loss", chosen.loss, LOSSES[chosen.task], Loss)
    rows = data.generate(chosen.data, None)[: chosen.batch_size]
    examples = [data.example(data.load(row, True), rng, chosen, loss.reads) for row in rows]
    batch = {name: tf.constant(np.stack([example[name] for example in examples])) for name in examples[0]}
    for weight in model.weights:  # Layers that start at zero would hide those before them.
        weight.assign_add(rng.normal(0, 0.01, weight.shape))

    totals, gradients = [], []
    for mode in (nullcontext, fusing):
        with mode(), tf.GradientTape() as tape:
            totals.append(tf.reduce_sum(list(loss(options)(model, batch, tf.constant(0.0)).values())))
        found = tape.gradient(totals[-1], model.trainable_weights, unconnected_gradients="zero")
        gradients.append(np.concatenate([np.ravel(gradient) for gradient in found]))
    assert float(totals[1]) == pytest.approx(float(totals[0]), rel=1e-4)
    assert np.linalg.norm(gradients[1] - gradients[0]) < 0.002 * np.linalg.norm(gradients[0])


@pytest.mark.parametrize("loss", LOSSES["flow"])
def test_each_loss(loss):
    """Compiling takes seconds, so only one loss gets the network that has compiled subgraphs of its own."""
    model = COMPACT if loss == "sequence" else PLAIN
    assert_compiling_changes_nothing(params(changes=SMALL | {"model": model, "loss": {"name": loss}}))


@pytest.mark.parametrize("mode", [nullcontext, fusing])
def test_a_box_filter_averages_only_what_is_in_the_image(mode):
    image = tf.reshape(tf.range(6.0), [1, 2, 3, 1])
    with mode():
        np.testing.assert_allclose(fused(box_filter)(image, 3)[0, ..., 0], [[2, 2.5, 3]] * 2, rtol=1e-6)
        np.testing.assert_allclose(fused(box_filter)(image, 7), np.full(image.shape, 2.5), rtol=1e-6)


def test_a_graph_of_a_fixed_size_does_not_reuse_what_was_traced_for_any_size():
    widths = []

    @reused
    def note_width(image):
        widths.append(image.shape[2])
        return image

    for width in (None, 8, 8):
        tf.function(lambda x: note_width(x)).get_concrete_function(tf.TensorSpec([1, width, width, 3]))
    assert widths == [None, 8]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_at_its_own_size(recipe):
    assert_compiling_changes_nothing(params(recipe))
