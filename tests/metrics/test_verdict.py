"""Verdicts on simulated errors, where the truth about the two models is known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import t as student

from vection.metrics.verdict import compare, compare_settings, judge

TRIALS = 300


def verdicts(count, gain=0, alike=None, luck=0.1):
    """Samples differ widely in difficulty, and each model has its own `luck` on each.

    With `alike`, they are one clip, in which neighbouring frames correlate by so much.
    """
    rng, kept = np.random.default_rng(count), alike or 0
    scenes = np.arange(count) if alike is None else np.zeros(count)
    for _ in range(TRIALS):
        series = lfilter([(1 - kept**2) ** 0.5], [1, -kept], rng.normal(size=(3, 60 + count)))[:, 60:]
        model, rival = np.exp(0.7 * series[0] + luck * series[1:])
        yield compare("epe", (1 - gain) * model, rival, scenes)


def share(word, found):
    return np.mean([verdict.word == word for verdict in found])


@pytest.mark.parametrize("alike", [None, 0, 0.5, 0.9])
@pytest.mark.parametrize("count", [1, 3, 10, 100])
def test_an_equally_good_model_is_seldom_called_better_or_worse(count, alike):
    found = list(verdicts(count, alike=alike))
    assert max(share("better", found), share("worse", found)) <= 0.1


@pytest.mark.parametrize(("alike", "luck"), [(None, 0.1), (0, 0.1), (0.5, 0.05)])
def test_a_gain_of_15_percent_on_30_samples_is_nearly_always_found(alike, luck):
    assert share("better", verdicts(30, 0.15, alike, luck)) >= 0.93


def test_the_interval_holds_the_true_change():
    assert np.mean([v.interval[0] < -0.15 * v.before < v.interval[1] for v in verdicts(30, 0.15)]) > 0.88


def test_the_interval_by_hand():
    """Without each sample in turn, the ratios are 1/2, 1/2, 1/3 and 1/3.

    The samples hold 0.175, 0.175, 0.325 and 0.325 of the error, which makes 1 / 0.2725 effective ones.
    """
    verdict = compare("epe", np.array([1.0, 1, 4, 4]), np.full(4, 6.0), np.arange(4))
    reach = student.ppf(0.975, 1 / 0.2725 - 1) * 3**0.5 * np.log(1.5) / 2
    np.testing.assert_allclose(verdict.interval, 2.5 * np.exp([-reach, reach]) - 6, atol=0.01)


def sweeps(scenes, seeds, gain=0, seed_luck=0.06, trials=500):
    """Errors of two settings, [2, seeds, samples], and the samples' scenes.

    Scenes differ in length and difficulty. Each setting has its own luck on each scene, each seed on all of
    them, and each model on each frame. The default run's seeds differ by about 6%.
    """
    rng = np.random.default_rng([scenes, seeds])
    for _ in range(trials):
        scene = np.repeat(np.arange(scenes), rng.integers(10, 50, scenes) if scenes < 100 else 1)
        logs = 0.7 * rng.normal(size=scenes) + 0.15 * rng.normal(size=(2, 1, scenes))
        logs = logs[..., scene] + seed_luck * rng.normal(size=(2, seeds, 1))
        errors = np.exp(logs + 0.1 * rng.normal(size=logs.shape))
        errors[0] *= 1 - gain
        yield errors, scene


@pytest.mark.parametrize("seeds", [1, 2, 3, 5])
@pytest.mark.parametrize("scenes", [2, 3, 10, 200])
def test_equals_are_called_better_or_worse_in_at_most_8_percent_of_trials(scenes, seeds):
    models = [compare("epe", *errors.mean(1), scene) for errors, scene in sweeps(scenes, seeds, seed_luck=0)]
    settings = [compare_settings("epe", *errors, scene) for errors, scene in sweeps(scenes, seeds)]
    for found in (models, settings):
        assert share("better", found) + share("worse", found) <= 0.08


def test_three_seeds_find_most_gains_of_a_fifth_and_one_seed_none():
    three, one = ([compare_settings("epe", *e, scene) for e, scene in sweeps(200, n, 0.2)] for n in (3, 1))
    assert share("better", three) > 0.7
    assert share("too few to tell", one) == 1


def test_the_interval_over_seeds_by_hand():
    """Each side's logs are ±0.1, so the standard error is √0.02. Student's t for 2 is 4.303."""
    runs = np.exp([[-0.1], [0.1]]) * np.ones(4)
    verdict = compare_settings("epe", runs / 2, runs, np.arange(4))
    expected = verdict.after * np.exp(4.303 * 0.02**0.5 * np.array([-1, 1])) - verdict.before
    np.testing.assert_allclose(verdict.interval, expected, atol=1e-3)


def test_a_verdict_from_one_recording_says_so():
    errors = np.arange(1.0, 21)
    for scenes, said in ((np.zeros(20), True), (np.arange(20), False)):
        text = compare("epe", errors / 2, errors, scenes).text("DIS", "yard", "")
        assert text.endswith("That holds for this one recording only.") == said


@pytest.mark.parametrize("scenes", [[0], [0, 1, 2], [0] * 15])
def test_without_an_interval_no_number_of_samples_is_promised(scenes):
    errors = np.arange(len(scenes)) + 1.0
    verdict = compare("epe", errors / 2, errors, np.array(scenes))
    assert (verdict.word, verdict.needed, verdict.interval) == ("too few to tell", None, None)
    assert verdict.text("DIS", "yard", "Add some.").endswith("A small change needs far more. Add some.")


def test_a_wide_interval_is_not_no_better_and_the_samples_that_it_asks_for_narrow_it():
    unclear = [verdict for verdict in verdicts(10, luck=0.3) if verdict.needed]
    assert len(unclear) > 0.8 * TRIALS
    assert share("too few to tell", verdicts(int(np.median([v.needed for v in unclear])), luck=0.3)) < 0.5


@pytest.mark.parametrize(("ratio", "word"), [(0.98, "better"), (0.995, "no better"), (1.02, "worse")])
def test_a_change_of_under_one_percent_is_none(ratio, word):
    errors = np.arange(1.0, 9)
    assert compare("epe", ratio * errors, errors, np.arange(8)).word == word


@pytest.mark.parametrize(("ratio", "word"), [(0.93, "better"), (0.98, "no better"), (1.02, "worse")])
def test_mismatch_must_fall_by_five_percent(ratio, word):
    errors = np.arange(1.0, 9)
    assert compare("mismatch", ratio * errors, errors, np.arange(8)).word == word


def test_errors_of_zero():
    none, some = np.zeros(20), np.ones(20)
    found = [compare("epe", *pair, none) for pair in ((none, some), (some, none), (none, none))]
    assert [verdict.word for verdict in found] == ["better", "worse", "no better"]
    assert found[1].interval == pytest.approx((1, 1))


def test_outlier_rates_pool_pixels_and_samples_without_the_figure_do_not_count():
    def lines(*rates):
        return [{"d1": d1, "d1.all.pixels": n} for d1, n in zip(rates, (100, 300), strict=True)] + [{}]

    verdict = judge("sceneflow", lines(10, 2), lines(20, 4), list("abc"))
    assert (verdict.figure, verdict.after, verdict.before, verdict.samples) == ("d1", 4, 8, 2)
    assert judge("flow", [{"epe": np.nan}], [{"epe": np.nan}], ["a"]) is None
