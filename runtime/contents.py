"""Choose the small install's files by following the imports of the `vection` package.

The search starts at the public modules and the command line. It stops at any module that cannot be
imported without `FULL_INSTALL_ONLY`. A command that needs such a module must import it inside a function,
where its absence becomes the message "this needs the full install".
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path

ENTRY_POINTS = ("vection", "vection.__main__", "vection.driving")
FULL_INSTALL_ONLY = (
    # These layers train, evaluate and export models.
    "vection.checkpoints",
    "vection.evaluation",
    "vection.experiments",
    "vection.export",
    "vection.importers",
    "vection.labelling",
    "vection.models",
    "vection.pipeline",
    "vection.project",
    "vection.training",
    # These read params.yaml or make training data, with libraries that the small install lacks.
    "vection.params.yaml_file",
    "vection.data.driving.simulator",
    "vection.data.flow.synthetic",
)
"""Packages and modules that are left out, along with everything that needs them."""
DATA_FILES = ("__init__.pyi", "py.typed", "pretrained/exports/*.onnx")
"""Patterns for the files that no import leads to."""


def small_install_files(package: Path) -> list[Path]:
    """List the files that the small install takes from `package`, the folder of `vection`."""
    files = {_module_name(path, package): path for path in package.rglob("*.py")}
    at_once = {name: _imports(path, name, in_functions=False) & files.keys() for name, path in files.items()}
    at_any_time = {
        name: _imports(path, name, in_functions=True) & files.keys() for name, path in files.items()
    }
    # lazy_loader imports the public names from the modules that the stub lists.
    at_any_time["vection"] |= _imports(package / "__init__.pyi", "vection", in_functions=True) & files.keys()

    def is_importable(module: str) -> bool:
        """Tell whether importing `module` needs nothing that is left out."""
        needed = _reachable([module], at_once.__getitem__)
        return not any(parent in FULL_INSTALL_ONLY for name in needed for parent in _with_parents(name))

    importable = set(filter(is_importable, files))
    chosen = _reachable(ENTRY_POINTS, lambda module: at_any_time[module] & importable)
    data = [path for pattern in DATA_FILES for path in package.glob(pattern)]
    return sorted([files[module] for module in chosen] + data)


def _module_name(path: Path, package: Path) -> str:
    """Return the dotted name under which a file of `package` is imported."""
    return ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")


def _imports(path: Path, module: str, in_functions: bool) -> set[str]:
    """Return every dotted name that a file may import, with the packages above each one and above itself."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = [module]
    for statement in _import_statements(ast.parse(path.read_bytes()), in_functions):
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        else:
            source = resolve_name("." * statement.level + (statement.module or ""), package)
            names += [f"{source}.{alias.name}" for alias in statement.names]
    return {parent for name in names for parent in _with_parents(name)}


def _import_statements(node: ast.AST, in_functions: bool) -> Iterator[ast.Import | ast.ImportFrom]:
    """Yield the imports below `node` that can run, which excludes those under `if TYPE_CHECKING`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif isinstance(child, ast.If) and ast.unparse(child.test).endswith("TYPE_CHECKING"):
            continue
        elif in_functions or not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _import_statements(child, in_functions)


def _with_parents(name: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for the name `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _reachable(starts: Iterable[str], neighbours: Callable[[str], set[str]]) -> set[str]:
    """Return `starts` and every module that repeated steps through `neighbours` lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = neighbours(pending.pop()) - found
        found |= new
        pending += new
    return found
