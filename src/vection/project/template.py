"""Generate a new project's text files, such as dvc.yaml, from those in vection's own repository."""

from pathlib import PurePosixPath

import yaml

from vection.core import paths
from vection.params.recipes import DEFAULT, load_recipe

COPIED = (
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "data/.gitignore",
    "data/raw/README.md",
    "dvc.yaml",
    "models/README.md",
    "recipes/*.yaml",
    "stages/*.py",
)
"""The checkout's files that a wheel carries under `vection/template`. pyproject.toml lists the same."""
CHECKOUT_CODE = ("src", "pyproject.toml", "uv.lock")
"""In the checkout's dvc.yaml, the dependencies that stand for vection's code and its libraries."""
CHECKOUT_ONLY = "\n# Only in vection's own checkout"
"""The comment in the checkout's .gitignore after which come the rules that a project does not need."""

README = """\
# {name}

This is a vection project. Its pipeline prepares data, trains a model, evaluates it and exports it.
Every setting is in `params.yaml`.

It runs on Linux, on Windows inside WSL, and on macOS 15 or later with Apple silicon.
In this folder, with Python {python}:

```sh
python3 -m venv .venv && source .venv/bin/activate
pip install -r {requirements}
dvc pull     # only in a clone: fetch the data and results that were pushed
dvc repro    # run the pipeline; then open outputs/evaluation/report.html
```

For an NVIDIA GPU, add `'tensorflow[and-cuda]' 'nvidia-cudnn-cu12<9.11'` to the `pip install` line.

| Where | What |
| --- | --- |
| `data/raw/` | Your datasets. To train on them, set `data.format: auto` |
| `src/` | Your own models, losses and dataset readers |
| `models/` | The models that you kept with `vection keep NAME` |
| `outputs/`, `metrics/` | The last run's model, report, exports and figures |
| `{requirements}` | vection, and the versions of the libraries that decide results |

## Try a change

```sh
git add --all && git commit -m "Train a baseline"
dvc exp run -S baseLR=1e-4    # run again with another setting
vection compare               # is that better than the commit?
```

`vection use` lists other recipes. For example, `vection use finetune` trains the pretrained weights on your
labelled pairs, and `vection compare pretrained workspace` then tells whether that helped.

## Share it

```sh
dvc remote add --default team URL    # once: a shared folder, or any other DVC remote
dvc add data/raw/NAME
dvc repro
git add --all && git commit -m "Train on NAME"
dvc push && git push
```

## Upgrade

To move to a newer vection, install it and run `vection upgrade`.

To move to another version of a library, change its line in `{requirements}` and install that file
again. DVC watches the file, and not the installed packages, so only that edit runs the stages again.
"""
SOURCE_README = """\
Your own models, losses and dataset readers go here. `params.yaml` names one as `module:Name`:
`model.name: tiny:Tiny` is the class `Tiny` in `src/tiny.py`, and likewise `loss.name` and `data.format`.
Derive it from a base class in `vection.extend`, such as `FlowNetwork`, `Loss` or `Dataset`.

Changing any file in this folder runs every stage again, except for notes such as this one. A link to a
folder is refused here, because DVC would not see its files change.

Run `git add` on a new file before `dvc exp run --temp` or `--queue`. They run a snapshot that has only
the files that git knows.
"""


def template_files() -> dict[str, bytes]:
    """Read the template files that new projects are made from, by their paths in vection's repository."""
    found = (path for pattern in COPIED for path in sorted(paths.TEMPLATE.glob(pattern)))
    return {path.relative_to(paths.TEMPLATE).as_posix(): path.read_bytes() for path in found}


def project_files(name: str, requirements: str, python: str) -> dict[str, bytes]:
    """Return the content of a new project's files by path, apart from its requirements and wheel.

    Args:
        name: the project's name, for the title of its README.
        requirements: the name of its requirements file, which every stage depends on.
        python: the version of Python that its README asks for.
    """
    files = {path: content for path, content in template_files().items() if not path.startswith("recipes/")}
    written = {
        ".gitignore": files[".gitignore"].decode().partition(CHECKOUT_ONLY)[0],
        "dvc.yaml": project_pipeline(files["dvc.yaml"].decode(), requirements),
        "README.md": README.format(name=name, requirements=requirements, python=python),
        "params.yaml": load_recipe(DEFAULT, None).complete(),
        "src/README.md": SOURCE_README,
    }
    return files | {path: text.encode(errors="replace") for path, text in written.items()}


def project_pipeline(checkout: str, requirements: str) -> str:
    """Adapt the text of the dvc.yaml in vection's own repository for a user's project.

    Each stage then depends on the project's `src/` and its `requirements` file, instead of vection's code.
    """
    pipeline = yaml.safe_load(checkout)
    for stage in pipeline["stages"].values():
        others = [path for path in stage["deps"] if PurePosixPath(path).parts[0] not in CHECKOUT_CODE]
        stage["deps"] = [*others, str(paths.SOURCE), requirements]
    comment = f"# vection and its libraries count as changed when {requirements} does.\n"
    return comment + yaml.safe_dump(pipeline, sort_keys=False, default_flow_style=None, width=100)
