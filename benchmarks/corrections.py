"""Measure what each hand-made step after the network gains: `python -m benchmarks.corrections DATA`.

Each step is taken out in turn, by replacing a function or a constant with one that has no effect.
The first row of a table has the feature's errors with all of its steps. The other rows have the change
without one step, in percent, so a step that helps has a positive figure.
"""

import argparse
import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import feature_errors
from benchmarks.tables import as_markdown
from vection.core.tasks import Arrays
from vection.runtime.onnx_runtime import Session

Replacements = dict[str, Any]
"""New values for names in `vection.runtime`."""


def unchanged(first: Any, *_: Any) -> Any:
    """Stand in for a step that corrects its first argument."""
    return first


def always(value: Any) -> Any:
    """Stand in for a step whose result would be combined with others, on which `value` has no effect."""
    return lambda *_: value


CONFIDENCE: dict[str, Replacements] = {
    "Bound by texture": {"flow.streaming.texture_bound": always(np.float32(1))},
    "Bound by colour": {"flow.streaming.colour_agreement": always(np.float32(1))},
}
STEREO: dict[str, Replacements] = {
    **CONFIDENCE,
    "Matching the exposure": {"sceneflow.stereo.match_exposure": unchanged},
    "Survey for near objects": {"sceneflow.stereo._survey": always(0)},
    "Removing speckles": {"sceneflow.stereo.SPECKLE_FRACTION": 0, "sceneflow.holes.MIN_PATCH_PIXELS": 0},
    "Bridging gaps": {"sceneflow.stereo._bridge_gaps": unchanged},
    "Smoothing": {"sceneflow.stereo.SMOOTHING_DISPARITY_PX": 1e-3},
    "Snapping to colour edges": {"sceneflow.stereo.snap_to_colour_edges": unchanged},
    "Preferring the network": {"sceneflow.stereo._prefer_network": unchanged},
    "Valid: not in glare": {"sceneflow.stereo.textured": always(True)},
    "Valid: textured": {"sceneflow.comparing.MIN_SLOPE_GREY": -1},
    "Valid: off edges": {"sceneflow.stereo.MIN_EDGE_STEP_PX": inf},
    "Valid: supported by the network": {"sceneflow.stereo.HINT_SUPPORT_PX": 0},
    "Valid: not moved by the filters": {"sceneflow.stereo.MAX_CORRECTION_PX": inf},
    "Valid: colour of the region": {"sceneflow.evidence.REGION_ERROR_ALLOWANCE": inf},
    "Valid: no repeating pattern": {"sceneflow.evidence.MAX_REPEATED_GREY": inf},
    "Valid: the row agrees": {"sceneflow.evidence.ROW_SLACK": inf},
    "Valid: the column agrees": {"sceneflow.evidence.COLUMN_SLACK": inf},
}
SCENE_FLOW: dict[str, Replacements] = {
    **CONFIDENCE,
    "Correcting by rigid motions": {"sceneflow.piecewise._corrected": lambda matches, *_: matches.end},
    "A rigid motion for each object": {"sceneflow.piecewise.MAX_OBJECTS": 0},
    "Excusing errors of disparity": {"sceneflow.piecewise.DISPARITY_NOISE_FACTOR": 1e-3},
    "Spreading evidence along surfaces": {"sceneflow.piecewise.BORDER_PENALTY": 0},
}
TRACKING: dict[str, Replacements] = {
    "Neighbours' flow": {"flow.following._consensus": lambda flows, _: flows[:, 0]},
    "Neighbours' consensus": {
        "flow.following._consensus": lambda flows, weights: (
            (flows * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)
        )
    },
    "Neighbours' roughness": {"flow.following._ROUGHNESS_PX": inf},
    "Change of exposure": {"flow.following.exposure": always((1, 0))},
    "Only pixels that move with the point": {"flow.following._PATCH_FLOW_SPREAD_PX": inf},
    "Matching the first patch": {"flow.following._MAX_DISTANCE_TO_FIRST_PATCH": -1},
    "Matching the last patch": {"flow.following._MAX_DISTANCE_TO_LAST_PATCH": -1},
    "Searching for lost points": {"flow.following._search_for_lost": always(None)},
    "Limit on stretch": {"flow.following._MAX_STRETCH": inf},
    "Learning the colour": {"flow.following._COLOUR_LEARNING_RATE": 0},
    "Inertia": {"flow.following._VELOCITY_INERTIA": 0},
    "Visible only if moving with its pixel": {"flow.following._MAX_FLOW_DIFFERENCE_PX": inf},
}
MOTION: dict[str, Replacements] = {
    "Enclosed by edges": {"flow.objects._enclosed": lambda departs, _: departs.copy()},
    "Sharp rim, for a steady camera": {"flow.objects._MIN_SHARP_RIM_STEADY": inf},
    "Blank panels": {"flow.objects._MIN_CHANGED_RIM": inf},
    "Wrong flow": {"flow.objects._WRONG_FLOW_FRACTION": 1e6},
    "Thick or changed": {"flow.objects._THICK": np.ones((1, 1), np.uint8)},
    "Weighing the proof": {"flow.objects._proof_weights": always(None)},
    "Proven fraction": {
        "flow.objects._MIN_PROVEN_FRACTION_STEADY": 0,
        "flow.objects._MIN_PROVEN_FRACTION_MOVING": 0,
    },
    "Sharp rim, for a moving camera": {"flow.objects._MIN_SHARP_RIM_MOVING": 0},
    "Another depth": {"flow.objects._QUARTER_TURN": np.zeros((2, 2))},
    "Overrun background": {"flow.witnesses.fits_far_better": always(False)},
    "Trembling camera": {"flow.motion._only_trembles": always(False)},
    "Remembering objects": {"flow.motion._MEMORY_PAIRS": 0},
}
FEATURES = {
    "confidence": (feature_errors.of_confidence, CONFIDENCE),
    "stereo": (feature_errors.of_stereo, STEREO),
    "sceneflow": (feature_errors.of_scene_flow, SCENE_FLOW),
    "tracking": (feature_errors.of_tracking, TRACKING),
    "motion": (feature_errors.of_motion, MOTION),
}


@contextmanager
def replaced(replacements: Replacements) -> Iterator[None]:
    """Give names in `vection.runtime` other values, until the `with` block ends."""
    with ExitStack() as stack:
        for name, value in replacements.items():
            stack.enter_context(patch(f"vection.runtime.{name}", value))
        yield


@contextmanager
def network_remembered() -> Iterator[None]:
    """Run the network only once on each input, since no correction changes its answer."""
    predict = Session.predict
    answers: dict[bytes, Arrays] = {}

    def remembering(session: Session, batch: Arrays) -> Arrays:
        key = hashlib.sha256(b"".join(values.tobytes() for values in batch.values())).digest()
        if key not in answers:
            answers[key] = predict(session, batch)
        return {name: values.copy() for name, values in answers[key].items()}

    with patch.object(Session, "predict", remembering):
        yield


def gains(measure: feature_errors.Measure, corrections: dict[str, Replacements]) -> pd.DataFrame:
    """Tabulate a feature's errors, and then by how many percent each rises without each correction."""
    with network_remembered():
        whole = pd.Series(measure())
        rows = {"Error with all steps": whole}
        for name, replacements in corrections.items():
            with replaced(replacements):
                rows[name] = 100 * (pd.Series(measure()) / whole - 1)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.corrections", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real samples")
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=list(FEATURES))
    given = parser.parse_args()
    for feature in given.only:
        load, corrections = FEATURES[feature]
        print(f"\n{feature}\n\n{as_markdown(gains(load(given.data), corrections))}", flush=True)
