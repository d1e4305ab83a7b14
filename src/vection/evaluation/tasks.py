"""Each task's baselines and extra checks for the evaluate stage."""

from pathlib import Path
from typing import Protocol

from vection.core.tasks import Figures, Predict
from vection.data.manifest import Manifest
from vection.evaluation import driving, flow, sceneflow
from vection.evaluation.report.page import Findings
from vection.params.schema import Params


class Evaluation(Protocol):
    """What a task's module must provide for the evaluate stage."""

    MEANINGS: dict[str, str]
    """What each figure is, for the report."""

    def baselines(self, trained_on: Manifest) -> dict[str, Predict]:
        """Return the task's baselines by name: simple predictors to compare the trained model with."""

    def findings(
        self, predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
    ) -> Findings:
        """Run the task's extra checks, and return their figures, verdicts, notes and pictures."""


EVALUATIONS: dict[str, Evaluation] = {"flow": flow, "sceneflow": sceneflow, "driving": driving}
