"""The training step that a GPU runs, which is one XLA program, compared with the plain step on a CPU."""

import numpy as np
import pytest
import tensorflow as tf

from vection.data.batches import Batches
from vection.models.building import settled
from vection.models.tasks import LOSSES, MODELS
from vection.training.devices import Devices
from vection.training.trainer import Trainer, read_terms

from tests.support import params, prepared
from tests.training.runs import own

SHALLOW = {"updates": [1, 0, 0, 0], "trainingUpdates": [1, 0, 0, 0], "width": 8, "searchWidth": 8}
PYRAMID = {"pyramid": [4, 4, 4], "context": [4], "radius": 1}
NARROW = {
    "kestrel": {"widths": [8, 8, 8], "trainingUpdates": [1, 1, 1, 1]},
    "scout": SHALLOW,
    "ranger": SHALLOW | {"maxDisparity": 8},
    "compact": {"width": 8, "trainingUpdates": [1]},
    "pwcnet": PYRAMID | {"estimator": [4]},
    "dwarf": PYRAMID | {"trunk": [4], "heads": [4]},
    "flownets": {"encoder": [4, 4], "decoder": [4]},
    "raft": {"small": True, "iterations": 2},
    # Without dropout, for which XLA draws other masks from the same seed.
    "cil": {"convolutions": [4, 4], "size": [16, 24], "dense": 8, "speed": 4, "branch": 4, "dropout": [0, 0]},
}
QUICK = ("flow", "flownets", "multiscale")
CASES = [
    ("flow", "kestrel", "sequence"),
    ("flow", "scout", "sequence"),
    ("flow", "compact", "census"),
    ("flow", "pwcnet", "multiscale"),
    ("flow", "pwcnet", "finetune"),
    ("flow", "flownets", "unsupervised"),
    ("flow", "raft", "raft"),
    ("sceneflow", "dwarf", "multiscale"),
    *(("sceneflow", model, "sequence") for model in ("kestrel", "scout", "ranger", "compact")),
    ("driving", "cil", "imitation"),
]


def trainer_for(chosen, xla):
    """Make a trainer that compiles its whole step if `xla` is true."""
    chosen = settled(chosen.model_copy(update={"runtime": chosen.runtime.model_copy(update={"xla": xla})}))
    return Trainer(chosen, Devices(tf.distribute.get_strategy(), "float32", "the CPU"))


def batches_for(trainer, count):
    """Make the first `count` synthetic batches that `trainer` would get."""
    size = trainer.params.augment.crop
    synthetic = {"scenes": 8, "size": size, "maxSpeed": 6, "routes": 1}
    samples = prepared(trainer.params.task, ".", format="synthetic", synthetic=synthetic, validationShare=0)
    batches = Batches(trainer.params, samples, trainer.loss.labels, trainer.loss.reads)
    return [tf.nest.map_structure(tf.constant, batches.stacked(batches.positions(n))) for n in range(count)]


def flat(trainer):
    """Join all of a trainer's weights into one vector."""
    return np.concatenate(list(trainer.weights().values()), axis=None)


def test_every_network_and_loss_has_a_case():
    for table, column in ((MODELS, 1), (LOSSES, 2)):
        listed = {(task, name) for task in table for name in table[task]}
        assert {(case[0], case[column]) for case in (QUICK, *CASES)} == listed


@pytest.mark.parametrize(
    ("task", "model", "loss"), [QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in CASES)]
)
def test_three_compiled_steps_equal_three_plain_ones(task, model, loss):
    changes = {"task": task, "model": {"name": model, model: NARROW[model]}, "loss": {"name": loss}}
    changes |= {"batchSize": 3, "baseLR": 1e-3, "augment.crop": [64, 64], "augment.flip": [0, 0]}
    chosen = params(changes=changes | {"optimizer.name": "adamw", "schedule.name": "constant"})
    plain, whole = trainer_for(chosen, False), trainer_for(chosen, True)
    rng, batches = np.random.default_rng(0), batches_for(plain, 3)
    for ours, theirs in zip(whole.model.trainable_weights, plain.model.trainable_weights, strict=True):
        theirs.assign_add(rng.normal(0, 0.01, theirs.shape))  # Layers at zero would hide those before them.
        ours.assign(theirs)
    start = flat(plain)

    expected, found = (
        [terms["loss"] for terms in read_terms([each.step(batch, n) for n, batch in enumerate(batches)])]
        for each in (plain, whole)
    )
    assert whole.whole
    assert len(set(expected)) == 3  # A step that held a batch as a constant could not follow these.
    assert found == pytest.approx(expected, rel=2e-3)
    # Adam makes a full step of even a gradient that is only rounding, so a few weights differ by much.
    assert np.abs(flat(whole) - flat(plain)).mean() < 0.02 * np.abs(flat(plain) - start).mean()


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["raft", "raft-sintel", "pwcnet", "unsupflownet", "dwarf", "kestrel"])
def test_a_published_step_is_a_small_program_that_takes_its_frames(recipe):
    trainer = trainer_for(params(recipe), True)
    [batch] = batches_for(trainer, 1)
    lower = trainer.program.experimental_get_compiler_ir(batch, tf.constant(0.0), tf.constant(0.0))
    text = lower(stage="stablehlo")
    assert len(text) < 20e6
    arguments = text.partition("func.func @main(")[2].partition("\n")[0]
    assert arguments.count("xui8>") == sum(values.dtype == tf.uint8 for values in batch.values()) > 1


def test_a_model_that_xla_refuses_trains_all_the_same(capsys):
    source = """
class Odd(Tiny):
    def estimates(self, frame1, frame2, training=False):
        gain = tf.numpy_function(lambda x: x, [tf.cast(frame1[0, 0, 0, 0], tf.float32)], tf.float32)
        return [flow * tf.reshape(gain, []) for flow in super().estimates(frame1, frame2)]
"""
    chosen = params(changes=own("Odd", source) | {"augment.crop": [16, 16], "optimizer.name": "adamw"})
    plain, whole = trainer_for(chosen, False), trainer_for(chosen, True)
    for step, batch in enumerate(batches_for(plain, 2)):
        assert read_terms([whole.step(batch, step)]) == read_terms([plain.step(batch, step)])
    assert (flat(whole) == flat(plain)).all()
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("warning: XLA cannot compile the whole step")
    assert "PyFunc" in line
