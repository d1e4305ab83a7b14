"""What `vection import` knows about a published network, and telling which one a file holds."""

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
    """One network, as one code base stores it. Modules in `systems/` list them, and import no TensorFlow.

    Attributes:
        title: the network's name, as in its paper.
        origin: the address of the code that wrote such files.
        terms: on which its released weights may be used, as one sentence.
        marks: regular expressions for a few whole tensor names that are typical of it. A file needs
            more than half of them, so that one that lacks a tensor is still recognised. If several
            systems qualify, the one with the most marks found wins, then the one with the fewest absent.
        recipe: the published recipe that the new one is a copy of.
        convert: from the file's tensors, and the shape of each of `Network.named_weights()`, to the
            values of each. It reads with `Tensors.take` and `Tensors.kernel`, which check shapes.
        changes: to that recipe, by dotted key, such as `{"model.raft.small": True}`. State every model
            option that the weights rest on, since a project may have edited its recipes.
        unused: a regular expression for the whole names that `convert` may leave unread, such as an
            optimiser's. Any others get a warning.
    """

    title: str
    origin: str
    terms: str
    marks: Sequence[str]
    recipe: str
    convert: Callable[[Tensors, Mapping[str, Shape]], Arrays]
    changes: Mapping[str, object] = field(default_factory=dict)
    unused: str = ""

    def marks_in(self, names: Collection[str]) -> int:
        return sum(any(re.fullmatch(mark, name) for name in names) for mark in self.marks)


def known_systems() -> list[System]:
    modules = pkgutil.iter_modules(systems.__path__, f"{systems.__name__}.")
    return [system for module in modules for system in import_module(module.name).SYSTEMS]


def recognise(tensors: Tensors) -> System:
    known = known_systems()
    counts = [(system.marks_in(tensors.names), system) for system in known]
    fitting = [(count, system) for count, system in counts if 2 * count > len(system.marks)]
    if not fitting:
        raise VectionError(
            f"{tensors.path} holds an unknown network, with the tensors {some(tensors.names)}. "
            f"vection imports {', '.join(dict.fromkeys(system.title for system in known))}, "
            "as their authors' code saves them."
        )
    return max(fitting, key=lambda found: (found[0], -len(found[1].marks)))[1]
