"""Real projects, run through DVC in other processes."""

import os
import shutil
import signal
import subprocess
import sysconfig
import time
import venv
from pathlib import Path

from tests.support import ROOT

UV = ROOT / ".uv/bin/uv"


def run(*command, fails=False, **options):
    """Everything that a command printed."""
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert bool(done.returncode) == fails, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def commit(message):
    run("git", "add", "--all")
    run("git", "commit", "-m", message)


def copy_checkout(target=Path()):
    """The working tree as a new repository, without the default run."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file() and not name.startswith(("dvc.lock", "metrics/", "tests/", "docs/")):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    run("git", "init", target)


def wait_for(condition, process):
    deadline = time.monotonic() + 900
    while not condition():
        assert process.poll() is None, "the run ended first"
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved_past(step):
    return any(int(path.stem[5:]) >= step for path in Path("work").glob("*/checkpoints/step-*.npz"))


def stop_after(step, *command, send=os.killpg, number=signal.SIGKILL):
    """Start a run, and send it a signal once it has saved `step`."""
    process = subprocess.Popen(command, start_new_session=True)
    wait_for(lambda: saved_past(step), process)
    send(process.pid, number)
    assert process.wait() != 0


def add_remote(folder):
    """What `dvc remote add --default team FOLDER` does, without the seconds that DVC takes to start."""
    config = Path(".dvc/config")
    core = config.read_text().replace("[core]\n", "[core]\n    remote = team\n")
    config.write_text(f"{core}['remote \"team\"']\n    url = {folder}\n")


def install(environment, monkeypatch, *packages):
    """Make and activate an environment with only this vection in it. Returns the package's folder."""
    venv.create(environment)
    run(UV, "pip", "install", "--python", environment / "bin/python", "--no-deps", *packages)
    # The dependencies are borrowed. Their folder's own .pth files, and so the checkout, are not.
    [site] = environment.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert str(site) in run("python3", "-c", "import vection; print(vection.__file__)")
    return site / "vection"


def build_wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    return wheel


def find_python(version):
    """The path of an interpreter such as "3.13", or "" if uv finds none on this machine."""
    command = [UV, "python", "find", "--system", "--no-project", version]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
