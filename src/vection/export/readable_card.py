"""Writing the model card as a Markdown page, for a person to read."""

import hashlib
import html
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from vection.core.console import counted
from vection.core.tasks import Figures
from vection.export.formats import ANY_SIZE, FILES
from vection.export.latency import describe_device
from vection.metrics.scoring import scalars
from vection.params.flat import flatten

PAGE = "MODEL_CARD.md"
_MAIN_SETTINGS = (
    *("initFrom", "resumeFrom", "iterations", "batchSize", "baseLR", "seed"),
    *("data.format", "data.path", "data.teacher", "augment.crop"),
    *("loss.name", "optimizer.name", "schedule.name"),
)
"""The params that the page shows, along with the network's options. `card.json` has all of them."""
_NOT_FIGURES = ("baselines", "verdicts", "byColumn")
"""The sections of an evaluation's figures that are not a group of the model's own."""
_MARKUP = re.compile(r"(`\w[\w.-]*`)|[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
"""A character that Markdown may act on; or, in the group, one plain word in backticks, which is harmless."""


def page_name(folder: Path) -> str:
    """Choose a name for the page that replaces nothing in `folder` that a user wrote or edited."""
    names = (PAGE if number == 1 else PAGE.replace(".", f"-{number}.") for number in count(1))
    return next(name for name in names if not (folder / name).exists() or _is_unedited(folder / name))


def write_page(path: Path, card: Mapping[str, Any]) -> None:
    """Write the page for the model card of a finished export."""
    blocks = [
        f"# Model card: {_text(card['model'])}",
        f"A {card['task']} model, exported by vection {card['vection']}. "
        "`card.json` holds the same facts for programs, with every param.",
        *_verdicts(card),
        *_terms(card),
        *_ports(card),
        *_figures(card["metrics"]),
        *_files(card),
        *_origin(card),
    ]
    body = ("\n\n".join(blocks) + "\n\n").encode(errors="backslashreplace")  # A name need not be UTF-8.
    path.write_bytes(body + _signature(body))


def _signature(body: bytes) -> bytes:
    """Make a page's last line, whose checksum shows whether anyone has edited the rest."""
    checksum = hashlib.sha256(body).hexdigest()[:16]
    return f"<!-- Written by vection. Checksum: {checksum} -->\n".encode()


def _is_unedited(path: Path) -> bool:
    """Tell whether a file is exactly as `write_page` left it."""
    content = path.read_bytes() if path.is_file() else b""
    body = content[: -len(_signature(b""))]
    return content == body + _signature(body)


def _verdicts(card: Mapping[str, Any]) -> Iterator[str]:
    """Yield the section with the evaluation's verdicts and notes, and the export's warnings."""
    metrics = card["metrics"]
    verdicts = metrics.get("verdicts", {}).values()
    warnings = [verdict["text"] for verdict in verdicts if verdict["alarming"]] + card["warnings"]
    if not metrics:
        warnings.insert(0, "no evaluation was kept with these weights, so there are no figures or verdicts.")
    lines = [f"- **Warning:** {_text(warning)}" for warning in warnings]
    lines += [f"- Verdict: {_text(verdict['text'])}" for verdict in verdicts if not verdict["alarming"]]
    lines += [f"- Note: {_text(note)}" for note in metrics.get("notes", [])]
    yield "## Verdicts and warnings"
    yield "\n".join(lines) or "There are none."


def _terms(card: Mapping[str, Any]) -> Iterator[str]:
    """Yield the section on imported weights and teachers, if the model has either."""
    origins = [("The weights were imported, or trained from imported weights:", card["source"])]
    origins += [("It learned from samples that this teacher labelled:", each) for each in card["teachers"]]
    known = [(caption, facts) for caption, facts in origins if facts]
    if known:
        yield "## Terms and credit"
    for caption, facts in known:
        yield caption
        yield "\n".join(f"- {_text(key)}: {_text(value)}" for key, value in facts.items())


def _ports(card: Mapping[str, Any]) -> Iterator[str]:
    """Yield the section on what the model takes and gives."""
    rows = [
        (name, role, port["dtype"], " × ".join(map(str, port["shape"])), port["meaning"])
        for role in ("input", "output")
        for name, port in card[f"{role}s"].items()
    ]
    yield "## Inputs and outputs"
    yield _table(("Name", "Role", "Type", "Shape", "Meaning"), rows)
    yield "Do not normalise the images: the model does that itself. Ask for its outputs by name."


def _figures(metrics: Figures) -> Iterator[str]:
    """Yield the section with the model's figures beside its baselines', and a table for each group."""
    if not metrics:
        return
    methods = {"model": metrics, **metrics.get("baselines", {})}
    yield "## Figures"
    yield (
        f"These are the float32 model's, on {counted(metrics.get('samples', 0), 'sample')} "
        f"of {_text(metrics.get('dataset'))}. Any other rows are baselines."
    )
    yield _comparison(methods)
    for group, figures in metrics.items():
        if isinstance(figures, dict) and group not in _NOT_FIGURES and not figures.items() <= metrics.items():
            samples = f", on {counted(figures['samples'], 'sample')}" if "samples" in figures else ""
            yield f"### {_text(group)}{samples}"
            yield _comparison({name: method.get(group, {}) for name, method in methods.items()})


def _comparison(methods: Mapping[str, Figures]) -> str:
    """Make a table with a row for each method that has any figures, and a column for each figure."""
    found = {method: scalars(figures) for method, figures in methods.items() if scalars(figures)}
    names = list(dict.fromkeys(name for figures in found.values() for name in figures))
    rows = [
        (method, *(f"{figures[name]:.3f}" if name in figures else "" for name in names))
        for method, figures in found.items()
    ]
    return _table(("Method", *names), rows)


def _files(card: Mapping[str, Any]) -> Iterator[str]:
    """Yield the section with each file's size, difference from the model and latency."""
    size = "{}×{}".format(*card["fixedSize"])
    rows = [
        (
            FILES[name],
            "any" if name in ANY_SIZE else size,
            f"{found['bytes'] / 2**20:.2f} MiB",
            f"{found['difference']:.2g}",
            f"{found['latencyMs']:.2f} ms",
            f"{found['latencySpreadMs']:.2f} ms",
            describe_device(found),
        )
        for name, found in card["files"].items()
    ]
    yield "## Files"
    yield _table(("File", "Frames", "Size", "Difference", "Latency", "Spread", "On"), rows)
    cpus = {found["cpu"] for found in card["files"].values()}
    yield (
        "The difference is the mean distance from the trained model's answer, in the output's units, on the "
        f"worst sample. The latency is the median time for one sample of {size} (height × width), and the "
        f"spread is the interquartile range. The CPU was: {_text(', '.join(cpus))}."
    )
    for name, found in card["files"].items():
        for figure in (key for key in found if f"{key}Float32" in found):
            yield (
                f"{FILES[name]} has {_text(found['quantised'])}. On the samples of the check, its {figure} "
                f"is {found[figure]:.4g}, against {found[f'{figure}Float32']:.4g} in float32."
            )


def _origin(card: Mapping[str, Any]) -> Iterator[str]:
    """Yield the section on the commit and the params that made the model."""
    uncommitted = card["uncommitted"]
    facts = {
        "Recipe": card["recipe"],
        "Commit": card["commit"] or "not recorded",
        "Uncommitted files": "not recorded" if uncommitted is None else ", ".join(uncommitted) or "none",
        "Experiment": card["experiment"],
        "Training precision": card["precision"],
        "Training": card.get("training"),
    }
    yield "## How it was made"
    yield "\n".join(f"- {name}: {_text(value)}" for name, value in facts.items() if value)
    settings = flatten(card["params"])
    shown = [*_MAIN_SETTINGS, *(key for key in settings if key.startswith(f"model.{card['model']}."))]
    yield _table(("Param", "Value"), [(key, settings[key]) for key in shown if settings.get(key) is not None])


def _table(heading: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    """Make a Markdown table whose cells are plain text."""
    lines = [heading, ("---",) * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(value: object) -> str:
    """Write a value on one line, so that Markdown shows it as it is, and not as a link, a tag or a cell."""
    line = " ".join("".join(char if char.isprintable() else " " for char in str(value)).split())
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", html.escape(line, quote=False))
