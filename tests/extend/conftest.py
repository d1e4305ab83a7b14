"""The example files of docs/extending.md, as a project's `src/`."""

import re
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.fixture
def src(monkeypatch, tmp_path):
    """Write the manual's example files into `src/`, and make Python forget them after the test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("src").mkdir()
    for name, code in re.findall(
        r"(?s)```python\n# (src/\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text()
    ):
        Path(name).write_text(code)
    yield Path("src")
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]
