"""`vection upgrade`: bringing a project to the installed version, with everything of the user's kept."""

import difflib
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vection.core import paths
from vection.core.console import VectionError, say, some, warn
from vection.formats.files import atomically, files, read_json
from vection.formats.text import read_text
from vection.params.migrations import check_params_version, migrate_params
from vection.project.requirements import requirement_files
from vection.project.rule_files import RULE_FILES, with_rules
from vection.project.stage_lists import OBSOLETE_SCRIPT, PIPELINE, complete_stages
from vection.project.template import project_files
from vection.project.use import require_project
from vection.project.yaml_editing import edited_yaml

Changes = dict[Path, bytes | None]
"""Each file's new content; None removes it."""


def upgrade_project() -> None:
    """Nothing is written until every change is known to be possible."""
    require_project()
    if (paths.SOURCE / "vection").is_dir():
        raise VectionError("this is vection's own checkout, which `git pull` upgrades")
    listing = Path("requirements-vection.txt")
    listing = listing if listing.exists() else Path("requirements.txt")
    ours = project_files("", listing.name, "")
    changes = _settings() | _pipeline(ours["dvc.yaml"]) | _pins(listing)
    changes |= _stages(ours, changes.get(PIPELINE) or PIPELINE.read_bytes())
    for path in map(Path, RULE_FILES):
        changes[path] = with_rules(path.name, _content(path) or b"", ours[path.name])
    if not paths.SOURCE.exists():  # Every stage depends on it.
        changes[paths.SOURCE / "README.md"] = ours["src/README.md"]

    changes = {path: _in_its_line_ends(path, new) for path, new in changes.items()}
    changes = {path: new for path, new in changes.items() if new != _content(path)}
    for path, new in changes.items():
        _show(path, new)
        if new is None:
            path.unlink()
        else:
            with atomically(path) as draft:
                draft.write_bytes(new)
    _warn_of_lost_imports()
    say(
        "Upgraded. Commit these files. `dvc repro` then runs every stage again; to keep the results that you "
        "have instead, run `dvc commit --force`."
        if changes
        else "This project is up to date."
    )


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _in_its_line_ends(path: Path, new: bytes | None) -> bytes | None:
    windows = path.suffix != ".whl" and b"\r\n" in (_content(path) or b"")
    return re.sub(rb"\r?\n", b"\r\n", new) if new and windows else new


def _is_released(path: Path) -> bool:
    """Whether a file is still as some release's `vection init` wrote it."""
    released = read_json(Path(__file__).parent / "released.json")
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12] in released


def _stages(ours: dict[str, bytes], pipeline: bytes) -> Changes:
    """`environment.py` goes, unless the user's own scripts or their `pipeline` mention it."""
    changes: Changes = {}
    for path, new in ((Path(name), new) for name, new in ours.items() if name.startswith("stages/")):
        if not path.exists() or _is_released(path):
            changes[path] = new
        elif b"vection.pipeline" not in path.read_bytes():
            raise VectionError(
                f"{path} has edits of yours, and rests on internals that have moved. Nothing was changed. "
                "Move it aside, run `vection upgrade` again, and add your own lines to the new one."
            )
    theirs = (path for path in Path("stages").rglob("*.py") if path not in (*changes, OBSOLETE_SCRIPT))
    needed = b"environment.py" in pipeline or any(b"import environment" in x.read_bytes() for x in theirs)
    if OBSOLETE_SCRIPT.exists() and _is_released(OBSOLETE_SCRIPT) and not needed:
        changes[OBSOLETE_SCRIPT] = None
    return changes


def _pipeline(ours: bytes) -> Changes:
    return _edited(PIPELINE, lambda theirs: complete_stages(theirs, ours))


def _settings() -> Changes:
    """Unedited copies of our recipes go, since they would hide the package's."""

    def migrate(values: Any) -> None:
        check_params_version(values, path)
        for loss in [] if "extends" in values else migrate_params(values):
            warn(f"{path}: {loss}")

    changes: Changes = {}
    for path in (paths.PARAMS, *files(Path("recipes"), {".yaml"})):
        changes |= {path: None} if path != paths.PARAMS and _is_released(path) else _edited(path, migrate)
    return changes


def _pins(listing: Path) -> Changes:
    """Our lines of the requirements are replaced. The user's own follow them, as do their extras of ours."""

    def package(line: str) -> str:
        name = re.split(r"[^\w.-]", re.sub(r".*\b(vection)-\d.*\.whl.*", r"\1", line.strip()))[0]
        return re.sub(r"[-_.]+", "-", name).lower()

    new = requirement_files(listing.name)
    pinned = new[listing.name].decode().splitlines()
    for line in read_text(listing).splitlines() if listing.exists() else []:
        if line not in pinned and package(line) not in {*map(package, pinned)} - {""}:
            new[listing.name] += f"{line}\n".encode()
        elif package(line) != "vection" and (extras := re.match(r"\s*[\w.-]+\s*\[.*?]", line)):
            new[listing.name] += f"{extras[0]}\n".encode()
    return dict.fromkeys(Path("wheels").glob("vection-*.whl")) | {Path(name): new[name] for name in new}


def _warn_of_lost_imports() -> None:
    def exists(module: str) -> bool:
        stem = paths.PACKAGE.parent.joinpath(*module.split("."))
        return (stem / "__init__.py").is_file() or stem.with_suffix(".py").is_file()

    for path in (*Path("stages").rglob("*.py"), *paths.SOURCE.rglob("*.py")):
        modules = re.findall(r"(?m)^\s*(?:from|import) (vection\.[\w.]+)", path.read_text(errors="replace"))
        if lost := [module for module in dict.fromkeys(modules) if not exists(module)]:
            warn(
                f"{path} imports {some(lost)}, which has moved. Import from the public modules, which stay: "
                "vection, vection.extend, vection.pipeline and vection.driving."
            )


def _edited(path: Path, edit: Callable[[Any], None]) -> Changes:
    content = edited_yaml(path, edit)
    return {} if content is None else {path: content}


def _show(path: Path, new: bytes | None) -> None:
    print("Removed" if new is None else "Changed" if path.exists() else "Added", path)
    if new is not None and path.exists() and path.suffix not in (".whl", ".py"):
        old, now = (
            [" ".join(line.split()) for line in x.decode(errors="replace").splitlines()]
            for x in (path.read_bytes(), new)
        )
        for line in difflib.ndiff(old, now):
            if line[0] in "+-" and line[1:].strip():
                print(f"  {line}")
