"""The benchmark that takes out each hand-made step in turn."""

import pytest

from benchmarks.corrections import FEATURES, gains, replaced
from vection.runtime.flow import following


@pytest.mark.parametrize("feature", FEATURES)
def test_every_listed_step_is_still_in_the_code(feature):
    _, corrections = FEATURES[feature]
    for replacements in corrections.values():
        with replaced(replacements):  # It raises an AttributeError for a name that does not exist.
            assert replacements


def test_a_gain_is_the_percentage_by_which_the_error_rises_without_the_step():
    def measure():
        return {"error": 10 - following.PATIENCE_FRAMES / 5}

    table = gains(measure, {"patience": {"flow.following.PATIENCE_FRAMES": 25}})
    assert table["error"].tolist() == [4, 25]
    assert measure() == {"error": 4}
