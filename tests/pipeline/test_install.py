import os
import sysconfig
import venv
from pathlib import Path

import pytest

from vection import read_flow

from tests.projects import commit, copy_checkout, run
from tests.support import ROOT, TINY, configure, frames


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_works_outside_the_checkout(source, tmp_path, monkeypatch):
    uv, checkout, environment = ROOT / ".uv/bin/uv", tmp_path / "checkout", tmp_path / "environment"
    copy_checkout(checkout)
    monkeypatch.chdir(checkout)
    commit("release")
    package = f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel")
        [package] = Path("dist").glob("*.whl")
    venv.create(environment)
    run(uv, "pip", "install", "--python", environment / "bin/python", "--no-deps", package)
    # The dependencies are borrowed. Their folder's own .pth files, and so the checkout, are not.
    [site] = environment.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("PATH", f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}")

    monkeypatch.chdir(tmp_path)
    assert str(site) in run("python3", "-c", "import vection; print(vection.__file__)")
    pair = [path.absolute() for path in frames("frames", 2)]
    run("vection", "predict", *pair, "-o", "flow.png")
    run("vection", "init", "project")
    monkeypatch.chdir("project")
    assert ("vection @ git+file:" if source == "git" else "vection==") in Path("requirements.txt").read_text()
    configure(changes=TINY)
    run("dvc", "repro")
    run("vection", "predict", *pair, "-o", "flow.flo", "--model", "outputs/export")
    assert read_flow("flow.flo").shape == (48, 64, 2)
