"""Packing the running vection into a wheel again.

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


def repack(installed: Distribution) -> tuple[str, bytes]:
    """The wheel's file name and content. The same code always gives the same bytes."""
    stem = f"vection-{installed.version}"
    files = {f"vection/{name}": content for name, content in _package_files().items()}
    files |= {f"vection/template/{name}": content for name, content in template_files().items()}
    files |= {f"{stem}.dist-info/{n}": text.encode() for n in METADATA if (text := installed.read_text(n))}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # Dated 1980, not now.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content)  # Uncompressed, so that git stores only what an upgrade changes.
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _package_files() -> dict[str, bytes]:
    found = (path.relative_to(paths.PACKAGE) for path in sorted(paths.PACKAGE.rglob("*")) if path.is_file())
    return {
        path.as_posix(): (paths.PACKAGE / path).read_bytes()
        for path in found
        if path.parts[0] != "template" and not any(p.startswith((".", "__pycache__")) for p in path.parts)
    }


def _digest(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
