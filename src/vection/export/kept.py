"""`vection export`: a kept model as verified exports, without the pipeline."""

import re
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter, ValidationError

from vection.checkpoints.archive import named_checkpoint, read_checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.core.console import VectionError, say, some, warn
from vection.formats.files import atomically, read_json, write_json
from vection.params.schema import ExportFormat, Runtime
from vection.params.section import Size

CHECK_SAMPLES = 2
"""How many synthetic samples the float32 formats are checked on."""


def export_kept(name: str, output: Path, formats: list[str] | None, size: str | None) -> None:
    """Export the kept model `name` to the folder `output`, with the figures and verdicts that were kept.

    Args:
        formats: replaces the model's own `export.formats`.
        size: as HEIGHTxWIDTH; replaces its `export.size`.
    """
    changes = ({"formats": _formats(formats)} if formats else {}) | ({"size": _size(size)} if size else {})
    if output.exists() and not output.is_dir():
        raise VectionError(f"{output} is an existing file, and an export is a folder. Choose another name.")
    path = named_checkpoint(None, name)
    checkpoint = read_checkpoint(path)
    params = settings_of(checkpoint, path)
    params = params.model_copy(update={"export": params.export.model_copy(update=changes)})

    from vection.export.card import model_card  # TensorFlow starts only once the arguments are good.
    from vection.export.exporting import export
    from vection.export.formats import FILES, REDUCED
    from vection.export.readable_card import PAGE, page_name, write_page
    from vection.export.samples import split_synthetic, synthetic_samples
    from vection.models.building import build_model, settled
    from vection.models.weights import load_weights
    from vection.training.devices import use_for_inference

    use_for_inference(Runtime())  # The devices of its run may not exist here.
    params = settled(params)
    model = build_model(params)
    load_weights(model, checkpoint, path)
    figures = path.with_name("figures.json")
    card = model_card(params, read_json(figures) if figures.is_file() else {}, checkpoint)
    if path.is_relative_to(paths.PRETRAINED):  # Their run was not made in this folder.
        shipped = read_json(path.with_name("card.json"))
        card |= {key: shipped[key] for key in ("recipe", "commit", "training")}
    # The samples are synthetic, since the training data need not be here.
    if set(params.export.formats) & set(REDUCED):
        samples, calibration = split_synthetic(params)
    else:
        samples = synthetic_samples(params, CHECK_SAMPLES)
        calibration = None
    with atomically(output) as draft:
        draft.mkdir()
        export(params, model, samples, card, draft, calibration)
        page = page_name(output)
        write_page(draft / page, card)
        write_json(draft / "card.json", card)
    say(f"Exported {name} to {output}.")
    if page != PAGE:
        warn(f"{output / PAGE} is your own, so it was kept. The model card is {output / page}")
    others = (file for kind, file in FILES.items() if kind not in params.export.formats)
    if earlier := [file for file in others if (output / file).exists()]:
        warn(f"{output} also holds {some(earlier)} from before, which card.json does not describe")


def _formats(given: list[str]) -> list[str]:
    """Parse the values of `--format`, each of which may list several formats."""
    names = ",".join(given).replace(",", " ").lower().split()
    known = get_args(ExportFormat)
    if wrong := [name for name in names or [""] if name not in known]:
        raise VectionError(f'--format must be any of {", ".join(known)}, not "{wrong[0]}"')
    return names


def _size(given: str) -> tuple[int, int]:
    """Parse the value of `--size` into (height, width)."""
    try:
        return TypeAdapter(Size).validate_python(re.split(r"[x×,\s]+", given.strip().lower()))
    except ValidationError:
        raise VectionError(
            f'--size must be HEIGHTxWIDTH, such as 240x320, with sides of 16 to 8192, not "{given}"'
        ) from None
