from dataclasses import replace
from pathlib import Path
from typing import Annotated

import keras
import numpy as np
import pytest
import tensorflow as tf

from vection.checkpoints.archive import Checkpoint, History, read_checkpoint, write_checkpoint
from vection.extend import ADJUSTABLE, FlowNetwork, Options
from vection.models.building import build_model, settled
from vection.models.weights import load_weights

from tests.support import TINY, params, picture, refused
from tests.training.runs import own


class Net(FlowNetwork):
    class Options(Options):
        scale: float = 20
        dropout: Annotated[float, ADJUSTABLE] = 0

    order = ("first", "second")

    def create_layers(self):
        for name in self.order:
            setattr(self, name, keras.layers.Dense(3, use_bias=False))
        self.rest = {"a": [keras.Sequential([keras.layers.ReLU(), keras.layers.Dense(2)])]}
        self._gain = self.add_weight(shape=())

    def estimates(self, frame1, frame2, training=False):
        return [self._gain * self.rest["a"][0](getattr(self, max(self.order))(self.first(frame1)))]


def built(order=Net.order, **options):
    model = type("Net", (Net,), {"order": order})(options)
    model({"frame1": tf.ones([1, 2, 2, 3]), "frame2": tf.ones([1, 2, 2, 3])})
    return model


@pytest.fixture
def stored():
    weights = {name: variable.numpy() for name, variable in built().named_weights().items()}
    settings = {"task": "flow", "model": {"name": "net:Net"}}
    write_checkpoint(
        Path("a.npz"), Checkpoint(0, settings, History(), weights, [], np.empty(0), {"scale": 20})
    )
    return read_checkpoint(Path("a.npz"))


def test_weights_go_by_name_whatever_the_order_of_layers(stored):
    names = {"first.kernel", "second.kernel", "rest.a.0.1.kernel", "rest.a.0.1.bias", "gain"}
    assert (stored.weights.keys(), stored.version) == (names, 2)
    model = built(("second", "first"), dropout=0.5)
    load_weights(model, stored, Path("a.npz"))
    np.testing.assert_array_equal(model.first.kernel, stored.weights["first.kernel"])
    np.testing.assert_array_equal(model.second.kernel, stored.weights["second.kernel"])


def test_weights_that_do_not_fit_are_refused(stored):
    with refused("lacks the weights third.kernel"):
        load_weights(built(("first", "third")), stored, Path("a.npz"))
    with refused(r"gain has the shape \[2\], not \[\]"):
        load_weights(built(), replace(stored, weights=stored.weights | {"gain": np.ones(2)}), Path("a.npz"))


def options_with(stored_model, model, task="flow"):
    """The options that `model` gets when it starts from a checkpoint of `stored_model`."""
    [(name, options)] = stored_model.items()
    checkpoint = Checkpoint(0, {"model": {"name": name}}, History(), {}, [], np.empty(0), options)
    return settled(params(changes={"task": task, "model": model}), checkpoint).model.options


def test_stored_weights_bring_their_options(capsys):
    stored = {"pwcnet": {"published": False, "radius": 2}}
    found = options_with(stored, {"name": "pwcnet"})
    assert (found["published"], found["radius"], capsys.readouterr().err) == (False, 2, "")
    assert options_with(stored, {"name": "pwcnet", "pwcnet": {"published": True}}) == found
    assert capsys.readouterr().err == "model.pwcnet.published is false, as the stored model was trained\n"


def test_an_option_that_a_checkpoint_does_not_list_had_its_default(capsys):
    assert options_with({"pwcnet": {}}, {"name": "pwcnet", "pwcnet": {"scale": 10}})["scale"] == 20
    assert "model.pwcnet.scale is 20" in capsys.readouterr().err


def test_an_adjustable_option_is_the_stored_one_unless_params_sets_it(capsys):
    stored = {"scout": {"fineLevels": 2, "refinements": 2}}
    found = options_with(stored, {"name": "scout", "scout": {"refinements": 3}})
    assert (found["fineLevels"], found["refinements"], capsys.readouterr().err) == (2, 3, "")


def test_options_pass_to_a_network_that_extends_the_stored_one_and_to_no_other():
    assert options_with({"scout": {"width": 8}}, {"name": "ranger"}, "sceneflow")["width"] == 8
    assert options_with({"scout": {"width": 8}}, {"name": "compact"})["width"] != 8
    source = "from vection.models.flow.pwcnet import PWCNet\nclass Mine(PWCNet): ..."
    assert not options_with({"pwcnet": {"published": False}}, own("Mine", source)["model"])["published"]


def test_a_class_of_the_users_own_keeps_its_stored_options_too():
    source = "class Mine(Tiny):\n    class Options(Options):\n        scale: float = 20"
    model = own("Mine", source)["model"] | {"Mine": {"scale": 10}}
    assert options_with({"own:Mine": {"scale": 5, "removed": 1}}, model) == {"scale": 5}


def test_keras_opens_a_saved_model_whole():
    model, frames = build_model(params(changes=TINY)), dict.fromkeys(("frame1", "frame2"), picture()[None])
    model.set_weights([values + 0.01 for values in model.get_weights()])
    model.save("model.keras")
    np.testing.assert_array_equal(
        keras.models.load_model("model.keras")(frames)["flow"], model(frames)["flow"]
    )
