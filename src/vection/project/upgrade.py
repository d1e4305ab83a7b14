"""`vection upgrade`: bringing a project to the installed version, with everything of the user's kept."""

import difflib
import hashlib
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from vection.core import paths
from vection.core.console import VectionError, say, some, warn
from vection.formats.files import atomically, files, read_json
from vection.formats.text import read_text
from vection.params.migrations import migrate_params
from vection.params.yaml_file import read_yaml
from vection.project.init import with_rules
from vection.project.requirements import requirement_files
from vection.project.template import project_files
from vection.project.use import require_project

Changes = dict[Path, bytes | None]
"""Each file's new content; None removes it."""
_PIPELINE, _ENVIRONMENT = Path("dvc.yaml"), Path("stages/environment.py")


def upgrade_project() -> None:
    """Nothing is written until every change is known to be possible."""
    require_project()
    if (paths.SOURCE / "vection").is_dir():
        raise VectionError("this is vection's own checkout, which `git pull` upgrades")
    listing = Path("requirements-vection.txt")
    listing = listing if listing.exists() else Path("requirements.txt")
    ours = project_files("", listing.name, "")
    changes = _pipeline(ours["dvc.yaml"]) | _settings() | _pins(listing)
    changes |= _stages(ours, changes.get(_PIPELINE) or _PIPELINE.read_bytes())
    for path in map(Path, (".gitignore", ".dvcignore")):
        changes[path] = with_rules(_content(path) or b"", ours[path.name])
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
    theirs = (path for path in Path("stages").rglob("*.py") if path not in (*changes, _ENVIRONMENT))
    needed = b"environment.py" in pipeline or any(b"import environment" in x.read_bytes() for x in theirs)
    if _ENVIRONMENT.exists() and _is_released(_ENVIRONMENT) and not needed:
        changes[_ENVIRONMENT] = None
    return changes


def _pipeline(ours: bytes) -> Changes:
    """Our stages gain what they lack. The user's own stages, entries and comments stay."""

    def name_of(entry: Any) -> Any:
        return next(iter(entry)) if isinstance(entry, dict) else entry

    def complete(theirs: Any) -> None:
        for name, stage in YAML(typ="safe").load(ours)["stages"].items():
            if not isinstance(own := (theirs.get("stages") or {}).get(name), dict):
                raise VectionError(f"{_PIPELINE} has no stage {name}. Put it back. Nothing was changed.")
            for key in (key for key in stage if key != "cmd"):
                own[key] = listed = own.get(key) or []
                # DVC refuses a file that is among both the outs and the metrics.
                known = [*map(name_of, [*listed, *((key == "outs" and own.get("metrics")) or [])])]
                listed.extend([entry for entry in stage[key] if name_of(entry) not in known])
            if str(_ENVIRONMENT) in own["deps"]:
                own["deps"].remove(str(_ENVIRONMENT))

    return _edited(_PIPELINE, complete)


def _settings() -> Changes:
    """Unedited copies of our recipes go, since they would hide the package's."""

    def migrate(values: Any) -> None:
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
            warn(f"{path} imports {some(lost)}, which has moved. CHANGELOG.md says what to use.")


def _edited(path: Path, edit: Callable[[Any], None]) -> Changes:
    """A YAML mapping, with its comments and its indentation, if `edit` changes it."""
    if not isinstance(read_yaml(path), dict):
        raise VectionError(f"{path} holds no settings. Repair or remove it. Nothing was changed.")
    yaml, text = YAML(), read_text(path).replace("\r\n", "\n")
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.representer.add_representer(
        type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    before, indent, offset = load_yaml_guess_indent(text)
    yaml.indent(sequence=indent, offset=offset)
    edit(values := yaml.load(text))
    _put_new_keys_first(values, before)
    yaml.dump(values, after := io.BytesIO())
    return {path: after.getvalue()} if values != before else {}


def _put_new_keys_first(values: Any, before: Any) -> None:
    """At the end of a section, a key would come after the blank line and the comments of the next."""
    for key, value in list(values.items()):
        if key not in before:
            values.move_to_end(key, last=False)
        elif isinstance(value, dict) and isinstance(before[key], dict):
            _put_new_keys_first(value, before[key])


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
