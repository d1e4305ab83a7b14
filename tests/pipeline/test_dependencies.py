"""dvc.yaml is written by hand. test_tasks.py also holds it to the imports of a real run."""

from pathlib import Path

import grimp
import pytest
import yaml

from tests.support import ROOT

TEXT = (ROOT / "dvc.yaml").read_text()
STAGES = yaml.safe_load(TEXT)["stages"]
ENTRIES = {
    "prepare": "vection.labelling.stage",
    "train": "vection.training.loop",
    "evaluate": "vection.evaluation.stage",
    "export": "vection.export.stage",
}


@pytest.fixture(scope="module")
def imports():
    """Every import statement of the package, also those within functions."""
    graph = grimp.build_graph("vection", cache_dir=None)
    for entry in ENTRIES.values():
        assert graph.direct_import_exists(importer="vection.pipeline", imported=entry)
        graph.remove_import(importer="vection.pipeline", imported=entry)
    graph.remove_import(importer="vection.pipeline", imported="vection.experiments.comparing")  # No stage.
    # A teacher's labels rest on its weights. An edit to the networks' code must not prepare again.
    graph.remove_import(importer="vection.labelling.labelling", imported="vection.labelling.network")
    return graph


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_all_that_it_can_import(stage, imports):
    roots = ("vection.pipeline", ENTRIES[stage])
    modules = set(roots).union(*map(imports.find_upstream_modules, roots)) - {"vection"}
    assert len(modules) > 50
    places = [Path(dep.removesuffix(".py")) for dep in STAGES[stage]["deps"]]
    assert [
        name for name in modules if not any(map(Path("src", *name.split(".")).is_relative_to, places))
    ] == []
    assert {f"stages/{stage}.py", "uv.lock"} <= set(STAGES[stage]["deps"])


def test_what_prepare_and_train_do_not_depend_on_decides_nothing(imports):
    assert not imports.find_modules_directly_imported_by("vection")


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_script_imports_only_the_public_module(stage):
    lines = (ROOT / f"stages/{stage}.py").read_text().splitlines()
    assert [line.strip() for line in lines if "import " in line] == [f"from vection.pipeline import {stage}"]
