"""Store what a release writes, for later code to open. It imports that release's modules: see README.md."""

import contextlib
import runpy
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import vection
from vection.cli import main
from vection.formats.images import write_image
from vection.training.models import load_trained, predictor

from tests.support import configure, frames, labelled_pairs, params, picture

COMMON = {
    "iterations": 6,
    "snapFreq": 3,
    "baseLR": 0.02,  # High, so that every weight has left its first value and shapes the answers.
    "batchSize": 2,
    "optimizer.name": "adamw",
    "schedule": {"name": "constant"},
    "runtime.precision": "float32",
    "evaluate.split": "validation",
    "export": {"formats": ["onnx"], "size": [32, 48]},
}
SCENES = {"data.synthetic": {"scenes": 8, "size": [32, 32], "maxSpeed": 4}, "augment.crop": [32, 32]}
OWN = {"data.format": "auto", "data.validationShare": 0.3, "augment.crop": [32, 32]}
PYRAMID = {"pyramid": [4, 4, 4], "context": [4], "radius": 1, "scale": 4}
CIL = {"convolutions": [4, 4, 4], "size": [16, 24], "padding": "same", "dense": 8, "speed": 4, "branch": 4}
PWCNET = PYRAMID | {"estimator": [4], "residual": True, "normalise": True}
SCOUT = {"width": 8, "searchWidth": 8, "updates": [1, 0, 1, 0], "trainingUpdates": [1, 0, 1, 0], "reviews": 1}
STUDENT = {"initFrom": "start", "augment.crop": [64, 64], "baseLR": 0.002}
TAUGHT = {"data.teacher": "pretrained", "data.labelling.pairs": 3, "data.syntheticShare": 0}
STEREO = {"data": {"synthetic": {"scenes": 8, "size": [64, 64], "maxSpeed": 4, "maxDisparity": 8}}}
RUNS = {  # For each release and model: its recipe, its options, and other changes.
    "3a5a1b2": {
        "flownets": ("compact", {"encoder": [4, 4], "decoder": [4]}, OWN),
        "pwcnet": ("pwcnet-cpu", PWCNET, SCENES),
        "compact": ("compact", {"width": 4, "trainingUpdates": [1]}, SCENES | {"optimizer.name": "muon"}),
        "dwarf": ("dwarf-cpu", PYRAMID | {"trunk": [4], "heads": [4]}, SCENES),
        "cil": ("cil", CIL | {"crop": [0.25, 0], "momentum": 0.5}, OWN | {"batchSize": 6}),
    },
    "10c11d1": {
        "pwcnet": ("pwcnet-cpu", PWCNET, SCENES),
        "scout": ("distil", SCOUT | {"fineLevels": 2}, STUDENT | TAUGHT),
        "ranger": (
            "distil-stereo",
            SCOUT | {"maxDisparity": 8},
            STUDENT | STEREO | {"optimizer.only": ["rows"]},
        ),
    },
}
EXPORTED = {"3a5a1b2": ("flownets", "dwarf", "cil"), "10c11d1": ("pwcnet", "scout")}
HALFWAY = {"3a5a1b2": ("flownets",), "10c11d1": ("pwcnet", "scout")}
STORED = (
    *("params.yaml", "data/raw", "data/prepared", "models"),
    *("outputs/model.keras", "outputs/export", "answers.npz"),
)


def command(*arguments):
    """Run `vection ARGUMENTS` in this process."""
    sys.argv = ["vection", *arguments]
    with contextlib.suppress(SystemExit):
        main()


def write_log(folder):
    """Write a driving log of twelve images into `folder`."""
    lines = ["image,steer,throttle,speed,command"]
    for n in range(12):
        write_image(folder / f"{n}.png", picture(16, 24, n))
        lines.append(f"{n}.png,{n % 3 / 2 - 0.5},0.5,{n},{n % 4}")
    (folder / "log.csv").write_text("\n".join(lines) + "\n")


def inputs_of(task):
    """Make a batch of two inputs for a task, of a size that no pyramid divides."""

    def images(right):
        return np.stack([picture(26, 38, right, seed=seed) for seed in (7, 8)])

    return {
        "flow": {"frame1": images(0), "frame2": images(2)},
        "sceneflow": {"left1": images(0), "right1": images(-3), "left2": images(2), "right2": images(-1)},
        "driving": {"image": images(0), "speed": np.float32([3, 8]), "command": np.int32([1, 2])},
    }[task]


def stages(*names):
    """Run the release's scripts for these stages."""
    for name in names:
        runpy.run_path(str(project / f"stages/{name}.py"))


def train(name):
    """Train one model in the current folder, keep it, and save its answers for fixed inputs."""
    recipe, options, changes = RUNS[release][name]
    changes = COMMON | changes | {"model": {"name": name, name: options}}
    if "initFrom" in changes:
        configure("scout", COMMON | SCENES | STUDENT | {"initFrom": None, "model.scout": SCOUT})
        stages("prepare", "train")
        command("keep", "start")
    configure(recipe, changes)
    if name == "flownets":
        labelled_pairs("data/raw", 3)
    if name == "scout":
        frames("data/raw", 13)
    if name == "cil":
        write_log(Path("data/raw"))
    stages("prepare", "train", *(("evaluate", "export") if name in EXPORTED[release] else ()))
    command("keep", "last")
    if name in HALFWAY[release]:
        command("keep", "halfway", "--step", "3")
    shutil.rmtree("models/start", ignore_errors=True)

    run = params(recipe, changes)
    inputs = inputs_of(run.task)
    np.savez("answers.npz", **inputs, **predictor(run.task, load_trained(run))(inputs))


def anonymous(member):
    """Remove the owner and the time from a member of an archive."""
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


target = Path(sys.argv[1]).absolute()
release, project = target.name, target / "project"
with TemporaryDirectory() as site:
    # With no record of where it was installed from, `init` writes no path into requirements.txt.
    record = Path(site, f"vection-{vection.__version__}.dist-info")
    record.mkdir()
    (record / "METADATA").write_text(f"Name: vection\nVersion: {vection.__version__}\n")
    if release == "3a5a1b2":
        sys.path.insert(0, site)
    command("init", str(project))
shutil.rmtree(project / ".git")
shutil.rmtree(project / "wheels", ignore_errors=True)

sys.path.insert(0, str(project / "stages"))
for name in RUNS[release]:
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        train(name)
        with tarfile.open(target / f"{name}.tar.xz", "w:xz") as archive:
            for path in filter(Path.exists, map(Path, STORED)):
                archive.add(path, filter=anonymous)
