"""What installs this same vection, and the same libraries, on another machine.

vection is not on PyPI, where its name could be anyone's. So it is never required by name alone.
"""

import hashlib
import json
import re
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distribution, version
from urllib.parse import urlsplit

from vection.project.wheel import repack

TOOLS = {"dvc", "filelock", "psutil", "rich", "tensorboard", "typer"}
"""The dependencies that decide no result. All others are pinned."""


def requirement_files(name: str) -> dict[str, bytes]:
    """The requirements file `name`; and vection's wheel, unless it came from a remote repository."""
    installed, files = distribution("vection"), {}
    if url := _remote_commit(installed):
        lines = [f"vection @ {url}"]
    else:
        wheel, content = repack(installed)
        files[f"wheels/{wheel}"] = content
        # With the digest here, the stages run again for another build that has the same version.
        lines = [f"./wheels/{wheel}  # sha256 {hashlib.sha256(content).hexdigest()}"]
    lines += ["", "# The libraries that decide results.", *_pins(installed), ""]
    return files | {name: "\n".join(lines).encode()}


def _remote_commit(installed: Distribution) -> str | None:
    """The installer recorded where the package came from (PEP 610)."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    control = origin.get("vcs_info")
    if not control or urlsplit(origin["url"]).hostname in (None, "localhost", "127.0.0.1", "::1"):
        return None
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{control['vcs']}+{origin['url']}@{control['commit_id']}{folder}"


def _pins(installed: Distribution) -> list[str]:
    names = {re.split(r"[^\w.-]", line)[0] for line in installed.requires or () if ";" not in line}
    pins = []
    for name in sorted(names - TOOLS):
        with suppress(PackageNotFoundError):  # Another build may stand in, as tensorflow-cpu does.
            pins.append(f"{name}=={version(name).partition('+')[0]}")  # No index has a local version.
    return pins
