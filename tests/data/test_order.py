from dataclasses import replace

import numpy as np
import pytest

from vection.data.batches import Batches, worker_count
from vection.data.manifest import Manifest
from vection.data.sampling import Sampler, strata
from vection.training.optimizer import learning_rate

from tests.support import TINY, params, prepared


def test_schedules_by_hand():
    published = params("pwcnet")
    assert [learning_rate(published, s) for s in (0, 399_999, 400_000, 1_100_000)] == [
        1e-4,
        1e-4,
        5e-5,
        1e-4 / 16,
    ]
    cosine = params(changes={"baseLR": 1, "iterations": 100, "schedule.cosine": {"warmup": 0.2, "floor": 0}})
    assert [learning_rate(cosine, s) for s in (0, 19, 60, 100)] == pytest.approx([0.05, 1, 0.5, 0])


def test_each_epoch_has_every_sample_in_a_new_order():
    sampler = Sampler(strata(np.ones(11), [np.zeros(11)]), 0)
    first, second = ([sampler[epoch * 11 + n] for n in range(11)] for epoch in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(11))


def test_sources_are_drawn_by_weight_not_by_size():
    sampler = Sampler(strata(np.array([0.75] + [0.25] * 9), [np.array([0] + [1] * 9)]), 0)
    assert [sampler[n] for n in range(40)].count(0) == 30


def test_the_stream_can_start_at_any_step():
    samples = prepared("flow", ".", format="synthetic", synthetic=TINY["data.synthetic"])
    batches = Batches(params(changes=TINY), samples)
    with batches.stream(range(3, 9)) as stream:
        streamed = next(stream)
    for name, values in batches.stacked(range(6, 8)).items():
        np.testing.assert_array_equal(streamed[name], values)


def echoing(changes=None):
    synthetic = TINY["data.synthetic"] | {"scenes": 400}
    samples = prepared("flow", ".", format="synthetic", synthetic=synthetic)
    augment = {"augment.echo": 3, "augment.brightness": 0.2}
    return Batches(params(changes=TINY | augment | (changes or {})), samples)


def test_echoes_repeat_each_48_batches_and_then_go_on_to_the_next_samples():
    batches = echoing()
    plain = Batches(params(changes=TINY), batches.samples)
    for step, drawn in {5: 5, 53: 5, 101: 5, 143: 47, 144: 48, 197: 53}.items():
        assert batches.ids(step) == plain.ids(drawn)


def test_an_echo_is_augmented_anew_without_drawing_its_scene_again(monkeypatch):
    batches = echoing()
    after_resuming = Batches(batches.params, batches.samples).stacked(batches.positions(48))
    first = batches.stacked(batches.positions(0))

    monkeypatch.setattr(Manifest, "load", lambda *_: pytest.fail("the scene was drawn again"))
    echo = batches.stacked(batches.positions(48))

    assert not np.array_equal(echo["frame1"], first["frame1"])
    for name, values in after_resuming.items():
        np.testing.assert_array_equal(echo[name], values)


def test_an_echo_of_a_small_scene_is_drawn_again_once_the_frames_have_grown():
    batches = replace(echoing(), small_steps=10)
    batches.example(0)
    [position, *_] = batches.positions(48)
    np.testing.assert_array_equal(batches.example(position)["flow"], echoing().example(position)["flow"])


@pytest.mark.parametrize(("asked", "started"), [(0, 0), (2, 2), (5, 4), (32, 24)])
def test_with_echoes_the_workers_divide_the_gap(asked, started):
    assert worker_count(params(changes={"augment.echo": 2, "runtime.workers": asked})) == started
