"""The warning about a learning rate that would undo what stored weights have learnt."""

from dataclasses import replace
from pathlib import Path

import pytest

from vection.checkpoints.archive import named_checkpoint, read_checkpoint, write_checkpoint
from vection.training.starting import check_rate

from tests.support import params


@pytest.mark.parametrize(
    ("trained_steps", "iterations", "rate", "warns"),
    [
        (1000, 500, 2e-3, True),
        (1000, 500, 1e-4, False),
        (1000, 0, 2e-3, False),
        (1000, 600, 2e-3, False),  # Training on, for over half as long as before.
        (0, 4000, 2e-3, True),  # Imported weights.
    ],
)
def test_only_fine_tuning_at_a_high_rate_is_warned_of(trained_steps, iterations, rate, warns, capsys):
    checkpoint = read_checkpoint(named_checkpoint("initFrom", "pretrained", "compact"))
    origin = Path("origin.npz")
    write_checkpoint(origin, replace(checkpoint, step=trained_steps))
    check_rate(params("compact", {"initFrom": "origin", "iterations": iterations, "baseLR": rate}), origin)
    assert ("may undo what origin has learnt" in capsys.readouterr().err) == warns
