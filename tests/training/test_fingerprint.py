"""Which edits an interrupted run survives. test_loop.py shows that it then resumes."""

from pathlib import Path

import pytest

from vection.training.fingerprint import fingerprint

from tests.support import params
from tests.training.runs import edit, own

MODULE = '''"""A docstring."""
GAIN = 2  # A comment.

class Options(Section):
    width: int = Field(8, description="Channels")

def scaled(x):
    """Another."""
    if x < 0:
        raise VectionError(f"negative: {x}")
    x = einsum("ij, jk -> ik", x, x)
    say(f"Scaling {x}")
    for part in track(x.parts, "Scaling", 3):
        yield resize(part, "bilinear") * GAIN
'''


def changed_by(path, old, new, model=None):
    """The parts of the fingerprint that an edit changes."""
    Path("data/prepared").mkdir(parents=True, exist_ok=True)
    for split in ("train", "validation"):
        Path(f"data/prepared/{split}.csv").touch()
    chosen = params(changes=model)
    before = fingerprint(chosen, "float32", None)
    edit(path, old, new)
    return [key for key, value in fingerprint(chosen, "float32", None).items() if before[key] != value]


def test_every_edit_counts_but_one_to_a_comment_or_docstring(package):
    for old, new, counts in [
        ("A docstring.", "Another, of\ntwo lines.", False),
        ('    """Another."""\n', "", False),
        ("# A comment.", "\n\n# Two\n# comments.", False),
        ('"Channels"', '"Width"', True),
        ('f"negative: {x}"', '"no"', True),
        ('f"Scaling {x}"', 'f"{x:,} by {GAIN}"', True),
        ('"Scaling", 3', '"Parts", 3', True),
        ("ij, jk -> ik", "ij, kj -> ik", True),
        ("GAIN = 2", "GAIN = 3", True),
        ("Field(8", "Field(9", True),
        ("x < 0", "x < 1", True),
        ("x.parts", "x.parts[1:]", True),
        ("bilinear", "nearest", True),
    ]:
        (package / "models/module.py").write_text(MODULE)
        assert changed_by(package / "models/module.py", old, new) == ["the code"] * counts, new
        model = own(source=MODULE)
        assert changed_by("src/own.py", old, new, model) == ["the file src/own.py"] * counts, new


def test_only_the_layers_that_decide_the_weights_count(package):
    for file, counts in {
        "cli/app.py": False,
        "evaluation/evaluating.py": False,
        "runtime/model.py": False,
        "training/progress.py": False,
        "geometry/image/warping.py": True,
        "data/augment/geometric.py": True,
        "models/flow/scout/search.py": True,
        "training/optimizer.py": True,
    }.items():
        assert changed_by(package / file, "\nfrom ", "\nGAIN = 2\nfrom ") == ["the code"] * counts, file


@pytest.mark.parametrize(
    ("name", "counts"), [("README.md", False), ("notes.txt", False), ("widths.txt", True)]
)
def test_a_note_beside_own_code_does_not_count_but_its_data_does(name, counts):
    model = own()
    Path("src", name).write_text("8")
    assert changed_by(f"src/{name}", "8", "9", model) == [f"the file src/{name}"] * counts
