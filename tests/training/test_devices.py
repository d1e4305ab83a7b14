"""Choosing devices, with made-up GPUs; and two logical CPUs, which are real."""

import json
import os
import shlex
import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
import tensorflow as tf

from vection.params.schema import Runtime
from vection.training import devices, gpus

from tests.projects import run
from tests.support import ROOT, refused
from tests.training.runs import own

LOSSES = """
class Mean(Loss):
    def __call__(self, network, batch, step):
        flow = network.estimates(batch["frame1"], batch["frame1"])[-1]
        return tf.reduce_mean(flow * batch["gain"][:, None, None, None])
"""
ON_TWO_DEVICES = """
import json, numpy as np, vection.models, tensorflow as tf
from dataclasses import replace
from vection.training.devices import Devices, choose_devices
from vection.training.trainer import Trainer, read_terms
from tests.support import TINY, params, picture

def step(devices, model, gains):
    changes = {"model": {"name": model}, "loss": {"name": "own:Mean"}, "optimizer.clip": None}
    trainer = Trainer(params(changes=TINY | changes), devices)
    whole = {"frame1": np.stack([picture(8, 8), picture(8, 8, seed=1)]), "gain": np.float32(gains)}
    parts = devices.strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensors(whole))
    before, terms, after = trainer.weights(), trainer.step(next(iter(parts)), 0), trainer.weights()
    return read_terms([terms])[0] | {name: float(np.abs(after[name] - before[name]).mean()) for name in after}

two = choose_devices(params(changes={"runtime.devices": "cpus:2", "runtime.precision": "float32"}).runtime, 2)
print(json.dumps({
    "overflow": step(replace(two, precision="float16"), "own:Tiny", [1, 1e6]),
    "float16": step(replace(two, precision="float16"), "own:Tiny", [1, 1]),
    "two": step(two, "own:Tiny", [1, 3]),
    "one": step(Devices(tf.distribute.get_strategy(), "float32", ""), "own:Tiny", [1, 3]),
    "statistics": step(two, "own:Forgetful", [1, 1]),
}))
"""


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have some GPUs. Returns the list of those that were then put to use."""

    def with_gpus(count, driver=True):
        used, names = [], [f"GPU:{index}" for index in range(count)]
        monkeypatch.setenv("XLA_FLAGS", os.environ.get("XLA_FLAGS", ""))
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: names)
        monkeypatch.setattr(devices, "use_only", used.extend)
        for module in (devices, gpus):
            monkeypatch.setattr(module, "has_nvidia_driver", lambda: driver)
        return used

    return with_gpus


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("auto", [0]),
        ("gpu:1", [1]),
        ("gpus", [0]),
        ("cluster", [0]),
        ("cpu", []),
        ("cpus:2", []),
        ("gpu:2", []),
    ],
)
def test_inference_takes_the_first_device_named_and_no_tf32(machine, wanted, expected):
    used = machine(2)
    tf.config.experimental.enable_tensor_float_32_execution(True)
    devices.use_for_inference(Runtime(devices=wanted))
    assert used == [f"GPU:{index}" for index in expected]
    assert not tf.config.experimental.tensor_float_32_execution_enabled()


def test_a_user_whose_gpu_goes_unused_is_told_why(machine, monkeypatch, capsys):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    monkeypatch.setattr(gpus.metadata, "distributions", list)
    machine(0, driver=False)
    devices.choose_devices(Runtime(), 1)
    machine(0)
    devices.choose_devices(Runtime(devices="cpu"), 1)
    assert not capsys.readouterr().err
    devices.choose_devices(Runtime(), 1)
    assert "sees no GPU. CUDA's libraries are not installed" in capsys.readouterr().err
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with refused("hides every GPU"):
        devices.choose_devices(Runtime(devices="gpu"), 1)


def pip_installed(monkeypatch, name, version):
    info = Path(f"site packages/{name.replace('-', '_')}-{version}.dist-info").absolute()
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(info.parent)
    return info.parent


def test_xla_is_given_pips_cuda_and_parallel_deterministic_scatters(machine, monkeypatch):
    machine(1)
    site = pip_installed(monkeypatch, "nvidia-cuda-nvcc-cu12", "12.9")
    monkeypatch.setenv("XLA_FLAGS", "--xla_dump_to=dump")
    for _ in range(2):
        gpus.find_gpus()
    assert shlex.split(os.environ["XLA_FLAGS"]) == [
        "--xla_dump_to=dump",
        "--xla_gpu_enable_scatter_determinism_expander=true",
        f"--xla_gpu_cuda_data_dir={site}/nvidia/cuda_nvcc",
    ]


@pytest.mark.slow
def test_xla_reads_the_flags_that_are_set_after_tensorflow_is_imported(monkeypatch):
    site = pip_installed(monkeypatch, "nvidia-cuda-nvcc-cu12", "12.9")
    program = f"""
import sys, vection.models, tensorflow as tf
from vection.training import gpus
sys.path.insert(0, {str(site)!r})
gpus.has_nvidia_driver = lambda: True
gpus.find_gpus()
tf.function(tf.sin, jit_compile=True)(tf.ones(3))
"""
    run(sys.executable, "-c", program, env=os.environ | {"XLA_FLAGS": "--xla_dump_to=dump"})
    options = "".join(path.read_text() for path in Path("dump").glob("*debug_options*"))
    assert "xla_gpu_enable_scatter_determinism_expander: true" in options
    assert f'xla_gpu_cuda_data_dir: "{site}/nvidia/cuda_nvcc"' in options


@pytest.mark.parametrize(
    ("cudnn", "capability", "works"),
    [("9.10.2.21", (7, 0), True), ("9.11.0.98", (7, 0), False), ("9.29.0.40", (7, 5), True)],
)
def test_a_gpu_that_cudnn_has_dropped_is_refused(monkeypatch, cudnn, capability, works):
    pip_installed(monkeypatch, "nvidia-cudnn-cu12", cudnn)
    monkeypatch.setattr(gpus, "compute_capability", lambda gpu: capability)
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda *_: None)
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", lambda *_: None)
    with nullcontext() if works else refused("does not support this GPU, whose compute capability is 7.0"):
        gpus.use_only(["GPU:0"])


def test_soap_stays_outside_the_compiled_step_only_on_a_gpu():
    cpu = devices.Devices(tf.distribute.get_strategy(), "float32", "the CPU")
    gpu = replace(cpu, on_gpu=True)
    assert cpu.can_compile_optimizer("soap") and gpu.can_compile_optimizer("adamw")
    assert not gpu.can_compile_optimizer("soap")


def test_asking_for_an_extra_installs_it_after_an_earlier_make():
    shutil.copy(ROOT / "Makefile", "Makefile")
    for name in ("pyproject.toml", "uv.lock", ".uv/bin/uv", ".venv/.synced"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    plain = {"env": {"PATH": os.environ["PATH"]}}  # Without the variables of a `make` that runs this test.
    assert "uv sync" not in run("make", "--dry-run", "setup", **plain)
    assert "--extra cuda" in run("make", "--dry-run", "setup", "EXTRA=cuda", **plain)


@pytest.mark.slow
def test_two_devices_skip_an_overflow_on_the_second_and_otherwise_train_as_one():
    own(source=LOSSES)
    path = os.pathsep.join([str(ROOT / "src"), str(ROOT)])
    printed = run(sys.executable, "-c", ON_TWO_DEVICES, env=os.environ | {"PYTHONPATH": path})
    found = json.loads(printed.splitlines()[-1])
    assert found["overflow"]["head.kernel"] == 0
    assert found["float16"]["head.kernel"] > 0
    assert found["two"] == pytest.approx(found["one"], rel=1e-4)
    assert found["statistics"]["norm.moving_mean"] > 0
