import ast
import re
from pathlib import Path

import pytest

from docs import write_params
from vection.params.recipes import load_recipe

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_params_reference_is_current():
    assert write_params.PAGE.read_text() == write_params.page(), "Run `python -m docs.write_params`."
    assert ": None\n" not in write_params.page(), "An option has no description."


def test_no_message_points_to_a_page_that_projects_lack():
    for path in (ROOT / "src").rglob("*.py"):
        tree = ast.parse(path.read_text())
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in docstrings]
        assert not re.search(r"\bdocs/\w+\.md", str(texts)), path


def test_the_manuals_recipe():
    [recipe] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/experiments.md").read_text())
    Path("recipes").mkdir()
    Path("recipes/mine.yaml").write_text(recipe)
    mine, raft = load_recipe("mine").params, load_recipe("raft").params
    assert (mine.batch_size, mine.augment) == (4, raft.augment)
    assert mine.model.model_extra == {"raft": raft.model.model_extra["raft"] | {"small": True}}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().replace("`", "").lower())
            assert anchor in [heading.replace(" ", "-") for heading in headings]
