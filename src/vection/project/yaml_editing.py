"""Edit a user's YAML file while keeping its comments, quotes and indentation."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from vection.core.console import VectionError
from vection.formats.text import read_text
from vection.params.yaml_file import read_yaml

LINE_WIDTH = 4096
"""In characters. It is so large that no line of the user's is wrapped."""


def edited_yaml(path: Path, edit: Callable[[Any], None]) -> bytes | None:
    """Return the content that a YAML file would have after an edit, or None if the edit changes nothing.

    Args:
        path: a file that holds a mapping. It is not written.
        edit: changes that mapping in place.
    """
    if not isinstance(read_yaml(path), dict):
        raise VectionError(f"{path} holds no settings. Repair or remove it. Nothing was changed.")
    text = read_text(path).replace("\r\n", "\n")
    original, indent, offset = load_yaml_guess_indent(text)

    yaml = YAML()
    yaml.width = LINE_WIDTH
    yaml.preserve_quotes = True
    yaml.indent(sequence=indent, offset=offset)
    yaml.representer.add_representer(type(None), _represent_null)

    values = yaml.load(text)
    edit(values)
    if values == original:
        return None
    _put_new_keys_first(values, original)
    content = io.BytesIO()
    yaml.dump(values, content)
    return content.getvalue()


def _represent_null(representer: Any, _value: None) -> Any:
    """Write None as `null`, where ruamel.yaml would leave the value empty."""
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")


def _put_new_keys_first(values: Any, original: Any) -> None:
    """Move newly added keys, which `original` lacks, to the start of their section of a YAML mapping.

    At the end of a section, a key would come after the blank line and the comments of the next section.
    """
    for key, value in list(values.items()):
        if key not in original:
            values.move_to_end(key, last=False)
        elif isinstance(value, dict) and isinstance(original[key], dict):
            _put_new_keys_first(value, original[key])
