"""The warning about a learning rate that would undo what stored weights have learnt."""

from dataclasses import replace
from pathlib import Path

import pytest

from vection.checkpoints.archive import named_checkpoint, read_checkpoint, write_checkpoint
from vection.training.starting import check_rate

from tests.support import params


@pytest.mark.parametrize(
    ("trained_steps", "changes", "warns"),
    [
        (1000, {"iterations": 500}, True),
        (1000, {"iterations": 500, "baseLR": 1e-4}, False),
        (1000, {"iterations": 0}, False),
        (1000, {"iterations": 600}, False),  # Training on, for over half as long as before.
        (1000, {"iterations": 300, "batchSize": 8}, False),  # The same number of pixels, in fewer steps.
        (1000, {"iterations": 600, "augment.crop": [32, 64]}, True),
        (0, {"iterations": 4000}, True),  # Imported weights.
    ],
)
def test_only_fine_tuning_at_a_high_rate_is_warned_of(trained_steps, changes, warns, capsys):
    settings = {"initFrom": "origin", "baseLR": 2e-3, "batchSize": 4, "augment.crop": [64, 64]}
    checkpoint = read_checkpoint(named_checkpoint("initFrom", "pretrained", "compact"))
    earlier = checkpoint.params | {"batchSize": 4, "augment": {"crop": [64, 64]}}
    origin = Path("origin.npz")
    write_checkpoint(origin, replace(checkpoint, step=trained_steps, params=earlier))
    check_rate(params("compact", settings | changes), origin)
    assert ("may undo what origin has learnt" in capsys.readouterr().err) == warns
