"""The complete params files that a project, or else the package, offers."""

from pathlib import Path

from vection import paths
from vection.formats.files import files


def recipes(project: Path | None = None) -> dict[str, Path]:
    """The package's recipes by name; and the `project`'s own, which take precedence."""
    folders = [paths.TEMPLATE, *([project] if project else [])]
    return dict(
        sorted({path.stem: path for root in folders for path in files(root / "recipes", {".yaml"})}.items())
    )
