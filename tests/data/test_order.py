import numpy as np
import pytest

from vection.data.batches import Batches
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
