"""The export stage."""

from vection.core import paths
from vection.core.timing import stage_seconds
from vection.export.card import model_card
from vection.export.exporting import export
from vection.export.parity import read_check_samples
from vection.formats.files import fresh_folder, read_json, write_json
from vection.params.schema import Params
from vection.training.trained import load_trained


def run(params: Params) -> None:
    """Export the trained model, and write the export stage's outputs."""
    params, model, last = load_trained(params)
    samples = read_check_samples(paths.EVALUATION / "frames.npz")
    card = model_card(params, read_json(paths.EVALUATION / "figures.json"), last)
    with fresh_folder(paths.EXPORT) as folder:
        figures = export(params, model, samples, card, folder)
        write_json(folder / "card.json", card | {"exportSeconds": stage_seconds()})
    write_json(paths.METRICS / "export.json", figures)
