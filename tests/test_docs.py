import ast
import re
from pathlib import Path

import pytest

from docs import write_params, write_reference
from vection.params.recipes import load_recipe

from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_the_params_reference_is_current():
    assert write_params.PAGE.read_text() == write_params.page(), "Run `python -m docs.write_params`."
    assert ": None\n" not in write_params.page(), "An option has no description."


@pytest.mark.parametrize("page", write_reference.PAGES, ids=lambda page: page.name)
def test_the_generated_reference_is_current(page):
    assert page.read_text() == write_reference.PAGES[page](), "Run `python -m docs.write_reference`."


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([\w/]+\.md)", (ROOT / "README.md").read_text()))
    assert linked | {"README.md"} == {page.relative_to(ROOT).as_posix() for page in PAGES}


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
    """This follows GitHub's rule for anchors. `make lint` checks the same links by that of MkDocs."""
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
