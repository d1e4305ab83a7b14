"""Build the small install from the repository's one copy of the package."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedSource(BuildHookInterface):
    """Adds the files that `contents.py` chooses, and the licence, to a wheel or a source distribution."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Tell Hatchling, through `build_data`, which files to include and under which names."""
        here = Path(self.root)
        # A source distribution has no repository around it, so it carries its own copy of the files.
        top = here if (here / "PKG-INFO").is_file() else here.parent
        is_wheel = self.target_name == "wheel"
        # Hatchling loads this file by its path, so the file beside it cannot be imported by name.
        small_install_files = runpy.run_path(str(here / "contents.py"))["small_install_files"]
        for path in small_install_files(top / "src/vection"):
            name = path.relative_to(top / "src" if is_wheel else top).as_posix()
            build_data["force_include"][str(path)] = name
        build_data["extra_metadata" if is_wheel else "force_include"][str(top / "LICENSE")] = "LICENSE"
