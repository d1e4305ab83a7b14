"""Load the user's own classes, which params.yaml names as `module:Name`, from the project's `src/`.

Only params.yaml can name code to run. A checkpoint, a model card or a dataset never does.
"""

import os
import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from vection.core import paths
from vection.core.console import VectionError, some, warn

T = TypeVar("T")
_NOTES_FILE = re.compile(r".*\.(md|rst|ipynb)|(?i:readme|todo)(\.txt)?|(?i:notes?)\.txt")
"""Matches the names of notes in `src/`, which change no result. .dvcignore lists the same names."""
_IDENTIFIER = re.compile(rb"[\w\x80-\xff]+")
"""Matches a word in source code. The high bytes are those of letters outside ASCII."""


def is_own(name: str) -> bool:
    """Tell whether `name` has the form `module:Name`, and so means a class of the user's own."""
    return ":" in name


def option_keys(name: str) -> list[str]:
    """List the keys in params.yaml under which the options of the variant `name` may be given.

    For `module:Name` these are `Name`, `module` and the whole name. The first two exist because
    `dvc exp run -S` cannot spell a key with a colon.
    """
    module, _, member = name.partition(":")
    return [member, module, name] if member else [name]


def is_option_key(key: str) -> bool:
    """Tell whether `key` names a module or a class in `src/`, without importing anything."""
    declaration = re.compile(rf"(?m)^class {re.escape(key.rpartition(':')[2])}\b".encode())
    sources = (path for path in own_files() if path.suffix == ".py")
    return any(path.stem == key or declaration.search(path.read_bytes()) for path in sources)


def own_files() -> list[Path]:
    """List the user's files in `src/`, leaving out caches, hidden files and vection's own package."""
    tops = (top for top in paths.SOURCE.glob("[!.]*") if top.name != "vection")
    found = (path for top in tops for path in (top, *top.rglob("[!.]*")))
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


def files_behind(name: str) -> list[Path]:
    """List the files in `src/` that the class `module:Name` may depend on.

    These are its module, every module whose name occurs as a word in one that is already listed, and all
    files that are neither code nor notes. Searching for words covers every way to import a module, including
    an import inside a function that has not run yet.
    """
    files = [path for path in own_files() if not _NOTES_FILE.fullmatch(path.name)]
    unreached = {
        path: path.parent.name if path.stem == "__init__" else path.stem
        for path in files
        if path.suffix == ".py"
    }
    words = set(name.partition(":")[0].encode().split(b"."))
    while True:
        reached = [path for path, module in unreached.items() if os.fsencode(module) in words]
        if not reached:
            break
        for path in reached:
            words.update(_IDENTIFIER.findall(path.read_bytes()))
            del unreached[path]
    return [path for path in files if path not in unreached]


def load_class(key: str, name: str, base: type[T]) -> type[T]:
    """Import a class of the user's own from `src/`, and return it.

    Args:
        key: the setting that names it, such as `model.name`, for error messages.
        name: that setting's value, `module:Name`.
        base: the class that it must derive from.
    """
    where = f'{paths.PARAMS}: {key} is "{name}"'
    module_name, _, member = (part.strip() for part in name.partition(":"))
    parts = [*module_name.split("."), member]
    if module_name.endswith(".py") or not all(part.isidentifier() for part in parts):
        raise VectionError(f"{where}. For the class Tiny in src/tiny.py, write tiny:Tiny.")
    _refuse_linked_folders()
    file = _module_file(module_name, where)
    module = _import(module_name)
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise VectionError(f"{where}, but another module is called {module_name} already. Rename {file}.")
    found = getattr(module, member, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        classes = {label: value for label, value in vars(module).items() if isinstance(value, type)}
        fitting = [label for label, value in classes.items() if base in value.__mro__[1:]]
        raise VectionError(
            f"{where}, but {file} has no class {member} that derives from vection.extend.{base.__name__}."
            + (f" It has {some(fitting)}." if fitting else "")
        )
    if (paths.SOURCE / "vection").is_dir() and os.environ.get("DVC_STAGE") in ("prepare", "train"):
        warn(f"in vection's own checkout, DVC does not watch {file}. Work in a project from `vection init`.")
    return found


def _module_file(module_name: str, where: str) -> Path:
    """Return the file in `src/` that holds a module or package. `where` begins the error if there is none."""
    stem = paths.SOURCE.joinpath(*module_name.split("."))
    for file in (stem.with_suffix(".py"), stem / "__init__.py"):
        if file.is_file():
            return file
    raise VectionError(
        f"{where}, but there is no {stem}.py. Under --temp and --queue, git must know the file: `git add` it."
    )


def _refuse_linked_folders() -> None:
    """Refuse a link in `src/` to a folder outside it, since DVC would not see that code change.

    DVC lists a dependency with `os.walk`, which follows links to files but not links to folders.
    """
    source = paths.SOURCE.resolve()
    for parent, folders, _ in os.walk(paths.SOURCE):
        folders[:] = [name for name in folders if not name.startswith(".")]  # Python cannot import these.
        for folder in (Path(parent, name) for name in folders):
            if not folder.resolve().is_relative_to(source):
                raise VectionError(
                    f"{folder} is a link to a folder, so DVC would not see its code change. "
                    f"Move {folder.resolve()} here, or link its files one by one with `cp -Rs`."
                )


def _import(module: str) -> ModuleType:
    """Import a module from `src/`, without writing cached bytecode."""
    source = str(paths.SOURCE.absolute())
    if source not in sys.path:
        sys.path.append(source)
    # Python would reuse cached bytecode after an edit that keeps the file's size, within the same second.
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        return import_module(module)
    finally:
        sys.dont_write_bytecode = before
