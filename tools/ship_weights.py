"""Install a trained Kestrel checkpoint as the pretrained weights, with its card and ONNX export.

Usage: python tools/ship_weights.py CHECKPOINT "HOW AND WHERE IT WAS TRAINED"
"""

import sys
from dataclasses import replace
from pathlib import Path

from vection.checkpoints.archive import KEPT_NAME, read_checkpoint, write_checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.core.console import clear_errors
from vection.export.card import model_card
from vection.export.converters import attach_card, frozen, write_onnx
from vection.formats.files import write_json
from vection.models.building import build_model, settled
from vection.models.weights import load_weights
from vection.runtime.loading import EXPORTS

with clear_errors():
    path = Path(sys.argv[1])
    training = sys.argv[2]
    # The optimiser's state is left out, because it is larger than the weights.
    checkpoint = replace(read_checkpoint(path), state=[])
    params = settled(settings_of(checkpoint, path))
    model = build_model(params)
    load_weights(model, checkpoint, path)
    card = model_card(params, {}, checkpoint) | model.facts() | {"training": training}
    write_checkpoint(paths.PRETRAINED / "kestrel" / KEPT_NAME, checkpoint)
    write_json(paths.PRETRAINED / "kestrel/card.json", card)
    write_onnx(EXPORTS / "default.onnx", frozen("flow", model), "flow")
    attach_card(EXPORTS / "default.onnx", card)
