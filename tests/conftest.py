"""Settings and fixtures for all tests."""

import gc
import os
import sys
from functools import cache

import pytest
from hypothesis import settings

from vection.core import paths
from vection.runtime import onnx_runtime

from tests.support import ROOT

os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process that a test starts compiles vection anew.
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}

gc.set_threshold(50_000)  # Tracing makes objects by the million, which the collector would keep revisiting.
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_xdist_setupnodes():
    """Limit each test process to one thread. Libraries read these variables when they are imported."""
    threads = (
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "OMP_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    )
    os.environ.update(dict.fromkeys(threads, "1"))


def pytest_collectstart():
    """Start TensorFlow before any test module imports it.

    Doing so when this file is imported would also start it in the process that only hands out the tests,
    which would keep the others waiting.
    """
    import vection.models  # noqa: F401  It starts TensorFlow with the product's switches.


@pytest.fixture(scope="session", autouse=True)
def _eager_operators_run_directly():
    """Stop TensorFlow from building and optimising a graph for each eager operator.

    This is the tests' only use of TensorFlow's internals, and there is no public switch for it. No test
    needs it to pass, so delete it if an upgrade breaks it. It is kept because it nearly halves the CPU time
    of the tests that run networks eagerly: 13 s in place of 23 s, for 91 tests of tests/models.
    """
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.eager import context

    context.ensure_initialized()
    pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(context.context()._handle, False)


@pytest.fixture
def few_drawings(monkeypatch):
    """Give scenes of the `full` style only two drawings of each kind, since all of them are slow to draw."""
    monkeypatch.setattr("vection.data.flow.synthetic.full.drawings.COUNT", 14)


@pytest.fixture(scope="session")
def real():
    """Return the folder of real samples, which are not part of the project, or skip the test without it."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real samples are not in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _pretrained_networks_start_once():
    """Share one ONNX Runtime session for each pretrained model, since a hundred tests load them."""
    start = onnx_runtime._start
    shared = cache(start)

    def on_one_core(path, content, device, threads, axes):
        pretrained = path.is_relative_to(paths.PRETRAINED)
        return (shared if pretrained else start)(path, content, device, threads or 1, axes)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_runtime, "_start", on_one_core)
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    """Run each test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _forget_own_code(monkeypatch):
    """Forget the module `own` and its path after each test, since each writes its own src/own.py."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("own", None)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Return a function that runs `vection ...` in this process.

    It returns what the command printed, or with `fails=True`, its error message.
    """
    from vection.cli import main

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["vection", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        if not fails:
            assert not stop.value.code
            return capsys.readouterr()
        assert str(stop.value.code).startswith("error: ")
        return stop.value.code

    return run
