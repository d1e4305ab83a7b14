"""Describe a published network to `vection import`, and recognise which one a checkpoint holds."""

import pkgutil
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module

from vection.core.console import VectionError, some
from vection.core.tasks import Arrays
from vection.importers import systems
from vection.importers.tensors import Shape, Tensors


@dataclass(frozen=True)
class System:
    """How one code base stores one network's weights, and how to convert them to ours.

    The modules in `systems/` define these. They must not import TensorFlow.

    Attributes:
        title: the network's name, as in its paper.
        origin: the address of the code that writes such files.
        terms: one sentence on the terms under which its released weights may be used.
        marks: regular expressions for a few whole tensor names that are typical of it. A file must match
            more than half of them, so that a file which lacks one tensor is still recognised.
        recipe: the published recipe that an imported model's recipe extends.
        convert: takes the file's tensors and the shape of each of `Network.named_weights()`, and returns
            the values of each. It reads with `Tensors.take` and `Tensors.kernel`, which check shapes.
        changes: changes to that recipe by dotted key, such as `{"model.raft.small": True}`. State every
            model option that the weights depend on, since a project may have edited its recipes.
        unused: a regular expression for the whole names of tensors that `convert` may leave unread, such
            as an optimiser's. Any other unread tensor causes a warning.
    """

    title: str
    origin: str
    terms: str
    marks: Sequence[str]
    recipe: str
    convert: Callable[[Tensors, Mapping[str, Shape]], Arrays]
    changes: Mapping[str, object] = field(default_factory=dict)
    unused: str = ""

    def count_marks(self, names: Collection[str]) -> int:
        """Count how many of this network's typical tensor-name patterns match one of `names`."""
        return sum(any(re.fullmatch(mark, name) for name in names) for mark in self.marks)


def known_systems() -> list[System]:
    """List every system that the modules in `systems/` define."""
    modules = pkgutil.iter_modules(systems.__path__, f"{systems.__name__}.")
    return [system for module in modules for system in import_module(module.name).SYSTEMS]


def recognise(tensors: Tensors) -> System:
    """Return the system that a checkpoint's tensor names belong to, or refuse an unknown network.

    If several qualify, the one with the most marks found wins, and then the one with the fewest missing.
    """
    known = known_systems()
    counts = [(system.count_marks(tensors.names), system) for system in known]
    fitting = [(count, system) for count, system in counts if 2 * count > len(system.marks)]
    if not fitting:
        raise VectionError(
            f"{tensors.path} holds an unknown network, with the tensors {some(tensors.names)}. "
            f"vection imports {', '.join(dict.fromkeys(system.title for system in known))}, "
            "as their authors' code saves them."
        )
    return max(fitting, key=lambda found: (found[0], -len(found[1].marks)))[1]
