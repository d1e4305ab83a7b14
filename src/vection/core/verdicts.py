"""Printing the conclusions of a model's evaluation, such as whether it beats a baseline."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from vection.core.console import say, warn


def repeat_verdicts(card: Mapping[str, Any]) -> None:
    """Print each conclusion of a model's evaluation that its model card records."""
    with suppress(KeyError, TypeError, AttributeError):  # A card from elsewhere need not have any.
        for verdict in card["metrics"]["verdicts"].values():
            announce(verdict["text"], verdict["alarming"])


def announce(text: str, alarming: bool) -> None:
    """Print one conclusion of a model's evaluation, as a warning if it is `alarming`."""
    if alarming:
        warn(text)
    else:
        say(f"Verdict: {text}")
