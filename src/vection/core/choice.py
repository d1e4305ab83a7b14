"""The base class for command-line options that take one of a few words."""

from enum import Enum


class Choice(str, Enum):
    """An enumeration whose members are strings, and print as their values.

    It stands in for Python 3.11's `StrEnum`, because the small install also runs on Python 3.10.
    """

    def __str__(self) -> str:
        """Return the member's value, without the name of its class."""
        return str(self.value)
