"""Read a YAML file as DVC reads it: by the rules of YAML 1.2, and with the same library."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from vection.core.console import VectionError
from vection.formats.text import read_text
from vection.params.section import Spelt

MAX_BYTES = 2**20
"""The largest file that is read, also after its aliases are expanded. Real ones have a few kilobytes."""


class _Int(Spelt, int):
    """An integer that remembers how it was written."""


class _Float(Spelt, float):
    """A floating-point number that remembers how it was written."""


class _Constructor(SafeConstructor):
    """Builds Python values from YAML, keeping the spelling of numbers and naming the line of an error."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """Build the value of one YAML node, refusing dates and keeping a number's unusual spelling."""
        if node.tag.endswith(":timestamp"):  # DVC stops at any date in this file, without saying where.
            problem = f'{node.value} looks like a date, which DVC cannot take. Write "{node.value}".'
            raise VectionError(f"line {node.start_mark.line + 1}: {problem}")
        try:
            value = super().construct_object(node, deep)
            if type(value) in (int, float) and str(value) != node.value:
                value = (_Int if isinstance(value, int) else _Float)(value)
                value.text = node.value
        except VectionError:
            raise
        except (ValueError, LookupError):
            problem = f"{str(node.value)[:40]} is no {node.tag.rpartition(':')[2]}"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None
        return value

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        """Raise an error if a YAML mapping has a key twice. Otherwise return True, to store the key."""
        if key in mapping:
            raise VectionError(f"line {key_node.start_mark.line + 1}: {key} is set twice. Keep one.")
        return True


def read_yaml(path: Path) -> Any:
    """Return the values in a YAML file, or None if it has none.

    A number that is not written as Python would print it, such as `1.10`, is returned as a `Spelt`.
    """
    text = read_text(path, MAX_BYTES)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _check_size(root)
        return yaml.constructor.construct_document(root)
    except VectionError as error:
        raise VectionError(f"{path}, {error}") from None
    except MarkedYAMLError as error:
        raise VectionError(f"{path}, {_explain(error, text)}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise VectionError(f"{path}, line {line} holds a control character. Type it again.") from None
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError):
        raise VectionError(f"{path} is not valid YAML. `vection use` lists complete files.") from None


def _check_size(root: Node) -> None:
    """Refuse a document that is too large once its aliases are expanded.

    Aliases of aliases let a few lines stand for billions of values, or for an endless loop.
    """
    size = 0
    pending = [root]
    while pending:
        node = pending.pop()
        size += len(node.value)
        if size > MAX_BYTES:
            raise VectionError(
                f"line {node.start_mark.line + 1}: aliases repeat this until the file is larger than the "
                f"limit of {MAX_BYTES // 2**20} MiB. Write the values out."
            )
        if isinstance(node, MappingNode):
            pending += [part for pair in node.value for part in pair]
        elif not isinstance(node, ScalarNode):
            pending += node.value


def _explain(error: MarkedYAMLError, text: str) -> str:
    """Describe a YAML syntax error by its line, naming any tab, no-break space or code fence there."""
    last = error.problem_mark.line + 1 if error.problem_mark else 1
    # The parser may notice a mistake only on the next line, so the line before is a suspect too.
    suspects = list(enumerate(text.splitlines(), 1))[max(0, last - 2) : last]
    for number, line in reversed(suspects):
        content = line.partition("#")[0]
        for character, name in (("\t", "a tab"), ("\xa0", "a no-break space")):
            if character in content:
                return f"line {number} has {name}. YAML needs ordinary spaces."
        if content.startswith("```"):
            return f"line {number} is a Markdown code fence. Remove it."
    start = error.context_mark.line + 1 if error.context_mark else last
    context = f", {error.context} from line {start}" if error.context and start != last else ""
    return f"line {last}: not valid YAML: {error.problem}{context}"
