"""Pack the running copy of vection into a wheel, for a project to carry.

The wheel that it was installed from may be gone or rebuilt, and an editable install never had one.
"""

import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from importlib.metadata import Distribution

from vection.core import paths
from vection.project.template import template_files

METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")
"""The files of `.dist-info` that the build wrote. The installer adds others, which name this machine."""
_ORDINARY_FILE = 0o100644 << 16
"""A zip entry's attributes for a regular file that all can read. The Unix mode is in the upper half."""


def repack(installed: Distribution) -> tuple[str, bytes]:
    """Build a wheel of the installed vection in memory, and return its file name and its content.

    The same code always gives the same bytes.
    """
    stem = f"vection-{installed.version}"
    files = {f"vection/{name}": content for name, content in _package_files().items()}
    files |= {f"vection/template/{name}": content for name, content in template_files().items()}
    for name in METADATA:
        text = installed.read_text(name)
        if text:
            files[f"{stem}.dist-info/{name}"] = text.encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # Its date is 1980 and not today, so the bytes are repeatable.
            entry.external_attr = _ORDINARY_FILE
            archive.writestr(entry, content)  # Uncompressed, so that git stores only what an upgrade changes.
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _package_files() -> dict[str, bytes]:
    """Read the package's files, by their paths in it, leaving out the template, caches and hidden files."""
    files = {}
    for path in sorted(paths.PACKAGE.rglob("*")):
        name = path.relative_to(paths.PACKAGE)
        is_clutter = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and name.parts[0] != "template" and not is_clutter:
            files[name.as_posix()] = path.read_bytes()
    return files


def _digest(content: bytes) -> str:
    """Return a SHA-256 as a wheel's RECORD file writes it: in URL-safe base64, without padding."""
    return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
