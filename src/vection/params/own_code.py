"""Classes of the user's own, which params.yaml names as `module:Name` in the project's `src/`.

Nothing else names code: not a checkpoint, a model card or a dataset.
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
_NOTE = re.compile(r".*\.(md|rst|ipynb)|(?i:readme|todo)(\.txt)?|(?i:notes?)\.txt")
"""The files in `src/` that .dvcignore lists."""


def is_own(name: str) -> bool:
    return ":" in name


def option_keys(name: str) -> list[str]:
    """The keys under which a variant's options may stand. `-S` cannot spell a key with a colon."""
    module, _, member = name.partition(":")
    return [member, module, name] if member else [name]


def is_option_key(key: str) -> bool:
    """Whether `key` may hold the options of some class in `src/`. Nothing is imported to find out."""
    declaration = re.compile(rf"(?m)^class {re.escape(key.rpartition(':')[2])}\b".encode())
    sources = (path for path in own_files() if path.suffix == ".py")
    return any(path.stem == key or declaration.search(path.read_bytes()) for path in sources)


def own_files() -> list[Path]:
    """Everything in `src/` but caches, hidden files and, in vection's own checkout, vection."""
    tops = (top for top in paths.SOURCE.glob("[!.]*") if top.name != "vection")
    found = (path for top in tops for path in (top, *top.rglob("[!.]*")))
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


def files_behind(name: str) -> list[Path]:
    """What `module:Name` may rest on: each module that it mentions, and so on; and any data beside them.

    A mention covers every way to import, also a late one, which has not happened yet when this is asked.
    """
    files = [path for path in own_files() if not _NOTE.fullmatch(path.name)]
    modules = {
        path: path.parent.name if path.stem == "__init__" else path.stem
        for path in files
        if path.suffix == ".py"
    }
    words = set(name.partition(":")[0].encode().split(b"."))
    while reached := [path for path, module in modules.items() if os.fsencode(module) in words]:
        for path in reached:
            words.update(re.findall(rb"[\w\x80-\xff]+", path.read_bytes()))
            del modules[path]
    return [path for path in files if path not in modules]


def load_class(key: str, name: str, base: type[T]) -> type[T]:
    """Import `module:Name`, which the setting `key` holds and which must derive from `base`."""
    where = f'{paths.PARAMS}: {key} is "{name}"'
    module_name, _, member = (part.strip() for part in name.partition(":"))
    if module_name.endswith(".py") or not all(p.isidentifier() for p in (*module_name.split("."), member)):
        raise VectionError(f"{where}. For the class Tiny in src/tiny.py, write tiny:Tiny.")
    _refuse_linked_folders()
    stem = paths.SOURCE.joinpath(*module_name.split("."))
    file = next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)
    if file is None:
        raise VectionError(
            f"{where}, but there is no {stem}.py. "
            "Under --temp and --queue, git must know the file: `git add` it."
        )
    module = _import(module_name)
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise VectionError(f"{where}, but another module is called {module_name} already. Rename {file}.")
    found = getattr(module, member, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        fitting = [n for n, c in vars(module).items() if isinstance(c, type) and base in c.__mro__[1:]]
        raise VectionError(
            f"{where}, but {file} has no class {member} that derives from vection.extend.{base.__name__}."
            + (f" It has {some(fitting)}." if fitting else "")
        )
    if (paths.SOURCE / "vection").is_dir() and os.environ.get("DVC_STAGE") in ("prepare", "train"):
        warn(f"in vection's own checkout, DVC does not watch {file}. Work in a project from `vection init`.")
    return found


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
    if (source := str(paths.SOURCE.absolute())) not in sys.path:
        sys.path.append(source)
    # Python takes cached bytecode for current if the file has the same size and second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return import_module(module)
    finally:
        sys.dont_write_bytecode = before
