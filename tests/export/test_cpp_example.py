"""The C++ example, compiled and run against exports. CMAKE_PREFIX_PATH says where ONNX Runtime is."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vection
from vection.formats.flow import read_flow

from tests.support import ROOT, picture


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_it_gives_pythons_answer(cli):
    if not (shutil.which("cmake") and shutil.which("c++")):
        pytest.skip("it needs cmake and a C++ compiler")
    configured = run("cmake", "-S", ROOT / "examples/onnxruntime-cpp", "-B", "build")
    if "Could not find ONNXRUNTIME" in configured.stderr:
        pytest.skip("set CMAKE_PREFIX_PATH to where ONNX Runtime is, as from conda-forge's onnxruntime-cpp")
    built = run("cmake", "--build", "build")
    assert built.returncode == 0, configured.stderr + built.stdout + built.stderr

    cli("export", "pretrained", "-o", "out", "--format", "onnx", "--size", "32x48")
    frames = {"a.ppm": picture(70, 101), "b.ppm": picture(70, 101, right=3, down=-1)}
    for name, frame in (frames | {"small.ppm": picture()}).items():
        Image.fromarray(frame).save(name)
    done = run("build/flow", "out/model.onnx", *frames, "out.flo")
    assert done.returncode == 0, done.stderr
    flow = read_flow(Path("out.flo"))
    assert np.linalg.norm(flow - vection.load("out")(*frames.values()), axis=-1).mean() < 0.01
    np.testing.assert_allclose(np.median(flow, (0, 1)), [3, -1], atol=0.1)

    for second, message in (("small.ppm", "the same size"), ("out.flo", "not a binary 8-bit PPM")):
        refused = run("build/flow", "out/model.onnx", "a.ppm", second, "never.flo")
        assert refused.returncode == 1 and message in refused.stderr
