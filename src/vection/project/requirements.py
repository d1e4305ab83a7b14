"""Write the requirements that install this same vection, and the same libraries, on another machine.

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
"""The dependencies that cannot change a result, and so are not pinned."""


def requirement_files(name: str) -> dict[str, bytes]:
    """Build a project's pinned requirements file `name`, and any wheel it needs, as content by file name.

    vection's own wheel is included unless it was installed from a remote git repository.
    """
    installed = distribution("vection")
    files = {}
    url = _remote_commit(installed)
    if url:
        lines = [f"vection @ {url}"]
    else:
        wheel, content = repack(installed)
        files[f"wheels/{wheel}"] = content
        # With the digest here, the stages run again for another build that has the same version.
        lines = [f"./wheels/{wheel}  # sha256 {hashlib.sha256(content).hexdigest()}"]
    lines += ["", "# The libraries that decide results.", *_pins(installed), ""]
    return files | {name: "\n".join(lines).encode()}


def _remote_commit(installed: Distribution) -> str | None:
    """Return pip's URL for the commit that vection was installed from, or None if it is only on this machine.

    The installer recorded that origin in `direct_url.json` (PEP 610).
    """
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    version_control = origin.get("vcs_info")
    if not version_control or urlsplit(origin["url"]).hostname in (None, "localhost", "127.0.0.1", "::1"):
        return None
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{version_control['vcs']}+{origin['url']}@{version_control['commit_id']}{folder}"


def _pins(installed: Distribution) -> list[str]:
    """Return a `name==version` line for each of vection's installed dependencies, except the `TOOLS`."""
    names = {re.split(r"[^\w.-]", line)[0] for line in installed.requires or () if ";" not in line}
    pins = []
    for name in sorted(names - TOOLS):
        # Another distribution may stand in for a dependency, as tensorflow-cpu does for tensorflow.
        with suppress(PackageNotFoundError):
            public_version = version(name).partition("+")[0]  # No index serves a local version like 1.0+cpu.
            pins.append(f"{name}=={public_version}")
    return pins
