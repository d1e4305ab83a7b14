"""The pipeline's export stage, which writes the trained model's deployable files and its model card."""

from vection.core import paths
from vection.core.timing import stage_seconds
from vection.evaluation.export_samples import CALIBRATION_FILE, CHECK_FILE, read_samples
from vection.export.card import model_card
from vection.export.exporting import export
from vection.export.formats import CALIBRATED
from vection.export.readable_card import PAGE, write_page
from vection.export.samples import saved_calibration
from vection.formats.files import fresh_folder, read_json, write_json
from vection.params.schema import Params
from vection.training.trained import load_trained


def run(params: Params) -> None:
    """Export the trained model, and write the export stage's outputs."""
    params, model, last = load_trained(params)
    samples = read_samples(paths.EVALUATION / CHECK_FILE)
    calibration = None
    if set(params.export.formats) & set(CALIBRATED):
        calibration = saved_calibration(params, paths.EVALUATION / CALIBRATION_FILE)
    card = model_card(params, read_json(paths.EVALUATION / "figures.json"), last)
    with fresh_folder(paths.EXPORT) as folder:
        figures = export(params, model, samples, card, folder, calibration)
        write_page(folder / PAGE, card)
        write_json(folder / "card.json", card | {"exportSeconds": stage_seconds()})
    write_json(paths.METRICS / "export.json", figures)
