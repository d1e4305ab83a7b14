"""Bring a project up to the installed version of vection, keeping the user's own edits: `vection upgrade`."""

import difflib
import hashlib
import re
from collections.abc import Callable
from functools import partial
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
"""The new content of each file, or None for a file that is to be removed."""

_RELEASED = Path(__file__).parent / "released.json"
"""The start of the SHA-256 of each script and recipe that an earlier `vection init` wrote."""
_DIGEST_CHARACTERS = 12
"""How much of each SHA-256 that file holds."""


def upgrade_project() -> None:
    """Upgrade the project in the current folder, and print each change.

    Nothing is written until every change is known to be possible.
    """
    require_project()
    if (paths.SOURCE / "vection").is_dir():
        raise VectionError("this is vection's own checkout, which `git pull` upgrades")

    changes = _plan_changes()
    for path, content in changes.items():
        _show_change(path, content)
        if content is None:
            path.unlink()
        else:
            with atomically(path) as draft:
                draft.write_bytes(content)

    _warn_of_lost_imports()
    if changes:
        say(
            "Upgraded. Commit these files. `dvc repro` then runs every stage again; to keep the results "
            "that you have instead, run `dvc commit --force`."
        )
    else:
        say("This project is up to date.")


def _plan_changes() -> Changes:
    """Work out every file that the upgrade must change, without writing any."""
    requirements = Path("requirements-vection.txt")
    if not requirements.exists():
        requirements = Path("requirements.txt")
    template = project_files("", requirements.name, "")

    changes = _upgrade_settings()
    changes |= _edit(PIPELINE, partial(complete_stages, template=template["dvc.yaml"]))
    changes |= _upgrade_requirements(requirements)
    changes |= _upgrade_stage_scripts(template, changes.get(PIPELINE) or PIPELINE.read_bytes())
    for name in RULE_FILES:
        changes[Path(name)] = with_rules(name, _content(Path(name)) or b"", template[name])
    if not paths.SOURCE.exists():  # Every stage depends on this folder, so it must exist.
        changes[paths.SOURCE / "README.md"] = template["src/README.md"]

    changes = {path: _keep_line_endings(path, content) for path, content in changes.items()}
    return {path: content for path, content in changes.items() if content != _content(path)}


def _content(path: Path) -> bytes | None:
    """Return a file's bytes, or None if it does not exist."""
    return path.read_bytes() if path.exists() else None


def _edit(path: Path, edit: Callable[[Any], None]) -> Changes:
    """Return `{path: new content}` for a YAML file after `edit` changes its mapping, or `{}` if unchanged."""
    content = edited_yaml(path, edit)
    return {} if content is None else {path: content}


def _keep_line_endings(path: Path, content: bytes | None) -> bytes | None:
    """Give a text file's new content Windows line endings, if the existing file has them."""
    has_crlf = path.suffix != ".whl" and b"\r\n" in (_content(path) or b"")
    return re.sub(rb"\r?\n", b"\r\n", content) if content and has_crlf else content


def _is_unedited(path: Path) -> bool:
    """Tell whether a file is still exactly as some release's `vection init` wrote it."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()[:_DIGEST_CHARACTERS] in read_json(_RELEASED)


def _upgrade_stage_scripts(template: dict[str, bytes], pipeline: bytes) -> Changes:
    """Plan an upgrade of a project's `stages/` scripts: replace unedited ones, and drop the obsolete one.

    The obsolete script stays if it was edited, or if anything uses it.

    Args:
        template: a new project's files, by name.
        pipeline: the content that dvc.yaml will have.
    """
    changes: Changes = {}
    for name, content in template.items():
        if not name.startswith("stages/"):
            continue
        path = Path(name)
        if not path.exists() or _is_unedited(path):
            changes[path] = content
        elif b"vection.pipeline" not in path.read_bytes():
            raise VectionError(
                f"{path} has edits of yours, and uses internal modules that have moved. Nothing was changed. "
                "Move it aside, run `vection upgrade` again, and add your own lines to the new one."
            )

    users_scripts = [path for path in Path("stages").rglob("*.py") if path not in (*changes, OBSOLETE_SCRIPT)]
    still_imported = any(b"import environment" in path.read_bytes() for path in users_scripts)
    still_used = still_imported or b"environment.py" in pipeline
    if OBSOLETE_SCRIPT.exists() and _is_unedited(OBSOLETE_SCRIPT) and not still_used:
        changes[OBSOLETE_SCRIPT] = None
    return changes


def _upgrade_settings() -> Changes:
    """Plan to migrate params.yaml and the user's recipes, and to remove unedited copies of our recipes.

    Early releases copied their recipes into each project, where they would now hide the built-in ones.
    """
    changes = _edit(paths.PARAMS, partial(_migrate, paths.PARAMS))
    for path in files(Path("recipes"), {".yaml"}):
        if _is_unedited(path):
            changes[path] = None
        else:
            changes |= _edit(path, partial(_migrate, path))
    return changes


def _migrate(path: Path, values: Any) -> None:
    """Migrate the `values` of a params file or recipe in place, and warn of what could not be kept."""
    check_params_version(values, path)
    if "extends" not in values:  # Only format 2 has `extends`.
        for warning in migrate_params(values):
            warn(f"{path}: {warning}")


def _upgrade_requirements(path: Path) -> Changes:
    """Plan an upgrade of a project's vection wheel, and of the pins in its requirements file at `path`.

    The user's own lines are kept, after vection's. So are any extras that they added to its libraries, such
    as `tensorflow[and-cuda]`, without their old version.
    """
    new_files = requirement_files(path.name)
    our_lines = new_files[path.name].decode().splitlines()
    our_packages = {_package_name(line) for line in our_lines} - {""}

    kept_lines = []
    for line in read_text(path).splitlines() if path.exists() else []:
        package = _package_name(line)
        with_extras = re.match(r"\s*[\w.-]+\s*\[.*?]", line)
        if line not in our_lines and package not in our_packages:
            kept_lines.append(line)
        elif with_extras and package != "vection":
            kept_lines.append(with_extras[0])
    new_files[path.name] += "".join(f"{line}\n" for line in kept_lines).encode()

    changes: Changes = dict.fromkeys(Path("wheels").glob("vection-*.whl"))
    return changes | {Path(name): content for name, content in new_files.items()}


def _package_name(requirement: str) -> str:
    """Return the normalised name of the package that a line of requirements.txt asks for, if any."""
    if re.search(r"\bvection-\d.*\.whl", requirement):
        return "vection"
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def _warn_of_lost_imports() -> None:
    """Warn of each of the user's files that imports a module of vection that no longer exists."""
    for path in (*Path("stages").rglob("*.py"), *paths.SOURCE.rglob("*.py")):
        modules = re.findall(r"(?m)^\s*(?:from|import) (vection\.[\w.]+)", path.read_text(errors="replace"))
        lost = [module for module in dict.fromkeys(modules) if not _module_exists(module)]
        if lost:
            warn(
                f"{path} imports {some(lost)}, which has moved. Import from the public modules, which stay: "
                "vection, vection.extend, vection.pipeline and vection.driving."
            )


def _module_exists(module: str) -> bool:
    """Tell whether the installed vection has a module of this dotted name, without importing it."""
    stem = paths.PACKAGE.parent.joinpath(*module.split("."))
    return (stem / "__init__.py").is_file() or stem.with_suffix(".py").is_file()


def _show_change(path: Path, content: bytes | None) -> None:
    """Print what is about to happen to a file, and for a file of settings, the lines that change."""
    if content is None:
        print("Removed", path)
        return
    if not path.exists():
        print("Added", path)
        return
    print("Changed", path)
    if path.suffix not in (".whl", ".py"):
        for line in difflib.ndiff(_plain_lines(path.read_bytes()), _plain_lines(content)):
            if line[0] in "+-" and line[1:].strip():
                print(f"  {line}")


def _plain_lines(content: bytes) -> list[str]:
    """Split text into lines with single spaces, so that a change of indentation is not shown as a change."""
    return [" ".join(line.split()) for line in content.decode(errors="replace").splitlines()]
